// The text files that fill lookup tables: an entry a line.
#pragma once

#include <cstdint>
#include <string>

#include "tenon/tensor.h"

namespace tenon::tensorflow {

// Where in a line the key or the value is.
struct Field {
  static constexpr int64_t kWholeLine = -2;
  static constexpr int64_t kLineNumber = -1;

  int64_t index;  // of a column, or one of those
  DType dtype;
};

struct VocabularyFormat {
  Field key;
  Field value;
  std::string delimiter;
  int64_t size;    // the lines to read; -1 for all
  int64_t offset;  // the number of the first line
};

// Gives a vector of keys, and one of values.
std::pair<Tensor, Tensor> read_vocabulary(const std::string& path, const VocabularyFormat& format);

}  // namespace tenon::tensorflow
