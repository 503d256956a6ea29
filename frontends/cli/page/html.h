// Markup that is built so that no text can become a tag.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "core/error.h"

namespace tenon::cli {

class Html {
 public:
  using Attributes = std::initializer_list<std::pair<const char*, std::string>>;

  Html() = default;

  // For the program's own constants only.
  static Html verbatim(const char* markup) {
    Html html;
    html.markup_ = markup;
    return html;
  }

  // Each child is Html, or else text or a number, which is escaped.
  template <typename... Children>
  static Html element(const char* name, Attributes attributes, const Children&... children) {
    Html html = verbatim("<");
    html.markup_ += name;
    for (const auto& [key, value] : attributes)
      html.markup_ += cat(" ", key, "=\"", escaped(value), "\"");
    html.markup_ += ">";
    html.add(children...);
    html.markup_ += cat("</", name, ">");
    return html;
  }

  template <typename... Children>
  void add(const Children&... children) {
    (append(children), ...);
  }

  const std::string& markup() const { return markup_; }

 private:
  static std::string escaped(std::string_view text) {
    std::string result;
    for (const char c : text) {
      if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\'') {
        result += cat("&#", int{c}, ";");
      } else if (static_cast<unsigned char>(c) < ' ' && c != '\n') {
        result += "&#xFFFD;";
      } else {
        result += c;
      }
    }
    return result;
  }

  void append(const Html& child) { markup_ += child.markup_; }
  template <typename Text>
  void append(const Text& text) {
    markup_ += escaped(cat(text));
  }

  std::string markup_;
};

}  // namespace tenon::cli
