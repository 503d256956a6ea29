// Turns a broadcast batch of matrix products into few strided ones, without moving any data.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "tenon/plugin/call.h"

namespace tenon::plugin {

// The most rows, columns or matrices that a BLAS takes in one call.
inline constexpr int64_t kMaxBlasExtent = std::numeric_limits<int32_t>::max();

// A distance in each operand, in elements.
struct BatchOffsets {
  int64_t a = 0;
  int64_t b = 0;
  int64_t out = 0;

  bool operator==(const BatchOffsets&) const = default;
  BatchOffsets operator+(const BatchOffsets& other) const {
    return {a + other.a, b + other.b, out + other.out};
  }
  BatchOffsets operator*(int64_t factor) const { return {a * factor, b * factor, out * factor}; }
};

struct BatchAxis {
  int64_t count = 1;
  BatchOffsets stride;  // 0 for an operand that is broadcast
};

// Row-major products of [rows, depth] by [depth, columns], after the transposes.
struct Batches {
  // Of a MatMul or FusedMatMul at `bind`.
  static Batches of(const Call& call);

  // The same work with one product in each call.
  Batches unbatched() const;

  int64_t num_calls() const;
  // Where the first matrices of a call are.
  BatchOffsets start_of(int64_t call) const;
  // Such as "2 calls of 12 x 128x64x128".
  std::string description() const;

  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
  bool transpose_a = false;
  bool transpose_b = false;
  BatchAxis strided;             // the axis that one call covers
  std::vector<BatchAxis> loops;  // the others

 private:
  static int64_t stride_along(const Operand& operand, int axis);
  static std::vector<BatchAxis> batch_axes(const Call& call);
};

// Along an axis that is counted from the end, as broadcasting does.
inline int64_t Batches::stride_along(const Operand& operand, int axis) {
  if (-axis > operand.rank() || operand.dim(axis) == 1) return 0;
  return operand.strides()[operand.rank() + axis];
}

// Innermost first. Neighbours that every operand walks as one axis are merged.
inline std::vector<BatchAxis> Batches::batch_axes(const Call& call) {
  const Operand out = call.output();
  std::vector<BatchAxis> axes;
  for (int axis = -3; axis >= -out.rank(); --axis) {
    if (out.dim(axis) == 1) continue;
    const BatchOffsets stride{stride_along(call.input(0), axis), stride_along(call.input(1), axis),
                              stride_along(out, axis)};
    if (!axes.empty() && axes.back().stride * axes.back().count == stride) {
      axes.back().count *= out.dim(axis);
    } else {
      axes.push_back({out.dim(axis), stride});
    }
  }
  return axes;
}

inline Batches Batches::of(const Call& call) {
  const bool transpose_a = call.flag("transpose_a");
  Batches batches{.rows = call.output().dim(-2),
                  .depth = call.input(0).dim(transpose_a ? -2 : -1),
                  .columns = call.output().dim(-1),
                  .transpose_a = transpose_a,
                  .transpose_b = call.flag("transpose_b"),
                  .loops = batch_axes(call)};
  std::vector<BatchAxis>& loops = batches.loops;
  // Consecutive matrices that meet the same right operand are one tall matrix.
  if (!loops.empty() && !transpose_a && loops.front().stride.b == 0 &&
      loops.front().count * batches.rows <= kMaxBlasExtent) {
    batches.rows *= loops.front().count;
    loops.erase(loops.begin());
  }
  const auto longest = std::ranges::max_element(loops, {}, &BatchAxis::count);
  if (longest != loops.end() && longest->count <= kMaxBlasExtent) {
    batches.strided = *longest;
    loops.erase(longest);
  }
  return batches;
}

inline Batches Batches::unbatched() const {
  Batches result = *this;
  result.loops.push_back(strided);
  result.strided = {};
  return result;
}

inline int64_t Batches::num_calls() const {
  int64_t count = 1;
  for (const BatchAxis& loop : loops) count *= loop.count;
  return count;
}

inline BatchOffsets Batches::start_of(int64_t call) const {
  BatchOffsets start;
  for (const BatchAxis& loop : loops) {
    start = start + loop.stride * (call % loop.count);
    call /= loop.count;
  }
  return start;
}

inline std::string Batches::description() const {
  std::string text;
  if (num_calls() > 1) text += std::to_string(num_calls()) + " calls of ";
  if (strided.count > 1) text += std::to_string(strided.count) + " x ";
  return text + std::to_string(rows) + "x" + std::to_string(depth) + "x" + std::to_string(columns);
}

}  // namespace tenon::plugin
