// What TensorProtos and checkpoints share in how they lay elements out.
#pragma once

#include <protozero/varint.hpp>

#include <string_view>
#include <vector>

#include "core/error.h"
#include "tenon/tensor.h"

namespace tenon::tensorflow {

inline void expect_stored_dtype(DType dtype) {
  if (dtype != DType::string && info(dtype).bits < 8)
    unimplemented("a stored tensor of type ", name(dtype), " is not supported");
}

// Strings start with all their lengths. This moves `bytes` past them; call it under `parsing`.
inline std::vector<uint64_t> take_lengths(std::string_view& bytes, int64_t count) {
  const char* next = bytes.data();
  std::vector<uint64_t> lengths;
  while (std::ssize(lengths) < count)
    lengths.push_back(protozero::decode_varint(&next, bytes.data() + bytes.size()));
  bytes.remove_prefix(next - bytes.data());
  return lengths;
}

inline Tensor split_strings(const Ints& shape, const std::vector<uint64_t>& lengths,
                            std::string_view text) {
  std::vector<std::string_view> strings;
  for (const uint64_t length : lengths) {
    if (length > text.size()) fail(StatusCode::kDataLoss, "a string is cut short");
    strings.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return unwrap(Tensor::from_strings(shape, strings));
}

}  // namespace tenon::tensorflow
