// The tokenizer of uncased BERT models, such as MiniLM.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace samples {

class WordPieces {
 public:
  // `path` is a vocab.txt: one piece a line.
  explicit WordPieces(const std::string& path);

  // At most `limit` ids, from [CLS] to [SEP]. Bytes that are not UTF-8 are dropped.
  std::vector<int64_t> encode(const std::string& text, size_t limit) const;

 private:
  std::vector<int64_t> split(const std::string& word) const;

  std::unordered_map<std::string, int64_t> ids_;
};

}  // namespace samples
