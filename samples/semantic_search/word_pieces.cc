#include "word_pieces.h"

#include <unicase.h>
#include <unictype.h>
#include <uninorm.h>
#include <unistr.h>

#include <array>
#include <cctype>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <stdexcept>

namespace samples {
namespace {

constexpr size_t kLongestWord = 100;

const uint8_t* bytes_of(const std::string& text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

bool is_word_by_itself(ucs4_t c) {
  const bool is_han = (c >= 0x3400 && c <= 0x4DBF) || (c >= 0x4E00 && c <= 0x9FFF) ||
                      (c >= 0xF900 && c <= 0xFAFF) || (c >= 0x20000 && c <= 0x2FA1F);
  return c < 128 ? std::ispunct(static_cast<int>(c)) != 0
                 : is_han || uc_is_general_category(c, UC_PUNCTUATION);
}

// In lower case, without accents and control characters.
std::vector<std::string> words_of(const std::string& text) {
  size_t size = 0;
  const std::unique_ptr<uint8_t, void (*)(void*)> decomposed(
      u8_normalize(UNINORM_NFD, bytes_of(text), text.size(), nullptr, &size), std::free);
  std::vector<std::string> words;
  bool in_word = false;
  for (size_t at = 0; at < size;) {
    ucs4_t c = 0;
    at += u8_mbtouc(&c, decomposed.get() + at, size - at);
    if (c == '\t' || c == '\r' || c == '\n' || uc_is_general_category(c, UC_SEPARATOR)) {
      in_word = false;
    } else if (c != 0xFFFD && !uc_is_general_category_withtable(
                                  c, UC_CATEGORY_MASK_Cc | UC_CATEGORY_MASK_Cf |
                                         UC_CATEGORY_MASK_Co | UC_CATEGORY_MASK_Mn)) {
      if (!in_word || is_word_by_itself(c)) words.emplace_back();
      in_word = !is_word_by_itself(c);
      std::array<uint8_t, 4> lower{};
      const int length = u8_uctomb(lower.data(), uc_tolower(c), lower.size());
      words.back().append(lower.begin(), lower.begin() + length);
    }
  }
  return words;
}

}  // namespace

WordPieces::WordPieces(const std::string& path) {
  std::ifstream file(path);
  int64_t id = 0;
  for (std::string piece; std::getline(file, piece);) ids_[piece] = id++;
  for (const char* needed : {"[CLS]", "[SEP]", "[UNK]"}) {
    if (!ids_.contains(needed)) throw std::runtime_error(path + " lacks " + needed);
  }
}

// Takes the longest piece that fits, again and again.
std::vector<int64_t> WordPieces::split(const std::string& word) const {
  if (u8_mbsnlen(bytes_of(word), word.size()) > kLongestWord) return {ids_.at("[UNK]")};
  std::vector<int64_t> pieces;
  for (size_t start = 0, end = word.size(); start < word.size();) {
    const auto found = ids_.find((start > 0 ? "##" : "") + word.substr(start, end - start));
    if (found != ids_.end()) {
      pieces.push_back(found->second);
      start = end;
      end = word.size();
    } else if (--end == start) {
      return {ids_.at("[UNK]")};
    }
  }
  return pieces;
}

std::vector<int64_t> WordPieces::encode(const std::string& text, size_t limit) const {
  std::vector<int64_t> ids = {ids_.at("[CLS]")};
  for (const std::string& word : words_of(text)) {
    for (const int64_t id : split(word)) ids.push_back(id);
  }
  if (ids.size() >= limit) ids.resize(limit - 1);
  ids.push_back(ids_.at("[SEP]"));
  return ids;
}

}  // namespace samples
