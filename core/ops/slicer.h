// Python's subscripts, as one Slice and one Reshape.
#pragma once

#include <cstdint>

#include "core/graph/graph.h"

namespace tenon {

// Takes one subscript after another. The caller sees to it that there are axes for them.
class Slicer {
 public:
  // Anything past the largest dimension means the same, and cannot overflow.
  static constexpr int64_t kFar = 2 * kMaxElements;

  explicit Slicer(Value x) : x_(x) {}

  void keep_whole(int64_t count);
  void keep_range(const Dim& start, const Dim& stop, int64_t step);
  void pick(const Dim& index);
  void add_axis() { shape_.emplace_back(1); }

  // The axes that are left stay whole.
  Value finish();

 private:
  bool counts_from_back(const Dim& index) const;
  void add(const Dim& start, const Dim& size, int64_t step);

  Value x_;
  Shape starts_;
  Shape sizes_;
  Ints steps_;
  Shape shape_;  // of the result
};

}  // namespace tenon
