// The type of a value in a graph: an element type and a symbolic shape.
#pragma once

#include <string>
#include <vector>

#include "core/graph/dim.h"
#include "tenon/dtype.h"
#include "tenon/tensor.h"

namespace tenon {

using Shape = std::vector<Dim>;

struct TensorType {
  DType dtype = DType::invalid;
  Shape shape;

  friend bool operator==(const TensorType&, const TensorType&) = default;
};

using Types = std::vector<TensorType>;

Shape to_shape(const Ints& dims);
bool is_static(const Shape& shape);
// Without `values`, the shape must be static.
Ints evaluate(const Shape& shape, const SymbolValues& values = {});
Shape substitute(const Shape& shape, const SymbolValues& values);

Dim product(const Shape& shape);
// The axes from `begin` up to `end`.
Shape subshape(const Shape& shape, int64_t begin, int64_t end);
Shape concatenated(Shape first, const Shape& second);
Shape without_axes(const Shape& shape, const Ints& axes);
// With ones in front, up to `rank` axes.
Shape with_rank(const Shape& shape, int64_t rank);

// begin, begin + 1, ..., end - 1
Ints axis_range(int64_t begin, int64_t end);
Ints inverse_permutation(const Ints& perm);

// result[i] = items[perm[i]]
template <typename T>
std::vector<T> permuted(const std::vector<T>& items, const Ints& perm) {
  std::vector<T> result;
  result.reserve(perm.size());
  for (const int64_t axis : perm) result.push_back(items[axis]);
  return result;
}

// Such as "[n, 3]" and "float32[n, 3]".
std::string to_string(const Shape& shape);
std::string to_string(const TensorType& type);
std::string to_string(const Types& types);

}  // namespace tenon
