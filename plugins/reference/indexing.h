// Index arithmetic for the reference kernels.
#pragma once

#include <cstdint>
#include <vector>

#include "tenon/plugin/call.h"

namespace tenon::reference {

using Positions = std::vector<int64_t>;

// For each point of `dims` in row-major order: offset + the sum of strides[d] * point[d].
inline Positions positions(plugin::Dims dims, plugin::Dims strides, int64_t offset = 0) {
  Positions result = {offset};
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    Positions longer;
    longer.reserve(result.size() * dims[axis]);
    for (const int64_t start : result) {
      for (int64_t i = 0; i < dims[axis]; ++i) longer.push_back(start + i * strides[axis]);
    }
    result = std::move(longer);
  }
  return result;
}

// For each point of `to`, the element of a dense tensor of shape `from` that is broadcast to it.
inline Positions broadcast_positions(plugin::Dims from, plugin::Dims to) {
  Positions strides(to.size());
  int64_t stride = 1;
  for (size_t back = 1; back <= from.size(); ++back) {
    const int64_t dim = from[from.size() - back];
    strides[to.size() - back] = dim == 1 ? 0 : stride;
    stride *= dim;
  }
  return positions(to, strides);
}

// A tensor seen as [outer, size, inner] around one axis.
struct AxisSplit {
  AxisSplit(plugin::Dims dims, int64_t axis)
      : outer(plugin::product(dims.first(axis))),
        size(dims[axis]),
        inner(plugin::product(dims.subspan(axis + 1))) {}

  int64_t at(int64_t o, int64_t s, int64_t i) const { return (o * size + s) * inner + i; }

  int64_t outer;
  int64_t size;
  int64_t inner;
};

}  // namespace tenon::reference
