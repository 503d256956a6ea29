// Turns a broadcast batch of matrix products into few strided ones, without moving any data.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "tenon/plugin/call.h"

namespace tenon::cuda {

// The most rows, columns or matrices that cuBLASLt takes in one call.
inline constexpr int64_t kMaxExtent = std::numeric_limits<int32_t>::max();

// A distance in each operand, in elements.
struct Offsets {
  int64_t a = 0;
  int64_t b = 0;
  int64_t out = 0;

  bool operator==(const Offsets&) const = default;
  Offsets operator+(const Offsets& other) const {
    return {a + other.a, b + other.b, out + other.out};
  }
  Offsets operator*(int64_t factor) const { return {a * factor, b * factor, out * factor}; }
};

struct BatchAxis {
  int64_t count = 1;
  Offsets stride;  // 0 for an operand that is broadcast
};

// Row-major products of [rows, depth] by [depth, columns], after the transposes.
struct Batches {
  // Of a MatMul or FusedMatMul at `bind`.
  static Batches of(const plugin::Call& call);

  // The same work with one product in each call.
  Batches unbatched() const;

  int64_t num_calls() const;
  // Where the first matrices of a call are.
  Offsets start_of(int64_t call) const;

  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  bool transpose_a = false;
  bool transpose_b = false;
  BatchAxis strided;             // the axis that one call covers
  std::vector<BatchAxis> loops;  // the others
};

}  // namespace tenon::cuda
