#pragma once

#include <cstdint>

namespace tenon::cpu {

// Rows that are dense, and `stride` elements apart.
template <typename T>
struct Rows {
  T* operator[](int64_t row) const { return data + row * stride; }

  T* data;
  int64_t stride;
};

}  // namespace tenon::cpu
