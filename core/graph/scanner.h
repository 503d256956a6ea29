// The tokens of the graph's text form.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "core/error.h"
#include "core/graph/quote.h"

namespace tenon {

// Splits text into words, numbers, strings and punctuation. Comments run from '#' to the line's
// end.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  int line() const { return line_; }

  // The next character that matters; NUL at the end.
  char peek() {
    size_t length = 0;
    int line = line_;
    for (bool comment = false; length < rest_.size(); ++length) {
      const char c = rest_[length];
      comment = c == '#' || (comment && c != '\n');
      if (!comment && !absl::ascii_isspace(c)) break;
      if (c == '\n') ++line;
    }
    // Lines count once a token follows, so that an error names the line that it was found on.
    pending_ = length;
    pending_line_ = line;
    return length < rest_.size() ? rest_[length] : '\0';
  }

  bool accept(std::string_view token) {
    peek();
    const std::string_view ahead = rest_.substr(pending_);
    if (!ahead.starts_with(token)) return false;
    const bool longer = ahead.size() > token.size() && is_name_character(ahead[token.size()]);
    if (longer && is_name_character(token.back())) return false;
    take(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) unexpected(cat("'", token, "'"));
  }

  std::string word() { return std::string(run("a name", is_name_character)); }
  std::string name() { return peek() == '"' ? string() : word(); }
  std::string_view number() {
    return run("a number",
               [](char c) { return is_name_character(c) || c == '.' || c == '-' || c == '+'; });
  }

  std::string string() {
    expect("\"");
    size_t end = 0;
    while (end < rest_.size() && rest_[end] != '"') end += rest_[end] == '\\' ? 2 : 1;
    std::string text;
    if (end >= rest_.size() || !absl::CUnescape({rest_.data(), end}, &text)) {
      invalid("a string is not closed, or has a bad escape");
    }
    rest_.remove_prefix(end + 1);
    return text;
  }

  [[noreturn]] void unexpected(std::string_view wanted) {
    if (peek() == '\0') invalid("expected ", wanted, ", got the end of the text");
    take(0);
    const std::string found(rest_.substr(0, std::min<size_t>(rest_.find('\n'), 20)));
    invalid("expected ", wanted, ", got ", quote(found));
  }

 private:
  std::string_view take(size_t length) {
    const std::string_view token = rest_.substr(pending_, length);
    rest_.remove_prefix(pending_ + length);
    line_ = pending_line_;
    pending_ = 0;
    return token;
  }

  std::string_view run(std::string_view wanted, bool (*belongs)(char)) {
    if (!belongs(peek())) unexpected(wanted);
    const std::string_view ahead = rest_.substr(pending_);
    return take(std::ranges::find_if_not(ahead, belongs) - ahead.begin());
  }

  std::string_view rest_;
  size_t pending_ = 0;
  int line_ = 1;
  int pending_line_ = 1;
};

}  // namespace tenon
