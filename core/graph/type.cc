#include "core/graph/type.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"

namespace tenon {

Shape to_shape(const Ints& dims) { return {dims.begin(), dims.end()}; }

bool is_static(const Shape& shape) { return std::ranges::all_of(shape, &Dim::is_constant); }

Ints evaluate(const Shape& shape, const SymbolValues& values) {
  Ints dims;
  dims.reserve(shape.size());
  for (const Dim& dim : shape) dims.push_back(dim.evaluate(values));
  return dims;
}

Shape substitute(const Shape& shape, const SymbolValues& values) {
  Shape result = shape;
  for (Dim& dim : result) dim = dim.substitute(values);
  return result;
}

Dim product(const Shape& shape) {
  Dim result = 1;
  for (const Dim& dim : shape) result = result * dim;
  return result;
}

Shape subshape(const Shape& shape, int64_t begin, int64_t end) {
  return {shape.begin() + begin, shape.begin() + end};
}

Shape concatenated(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Shape with_rank(const Shape& shape, int64_t rank) {
  return concatenated(Shape(std::max<int64_t>(rank - std::ssize(shape), 0), 1), shape);
}

Shape without_axes(const Shape& shape, const Ints& axes) {
  Shape rest;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (std::ranges::count(axes, axis) == 0) rest.push_back(shape[axis]);
  }
  return rest;
}

Ints axis_range(int64_t begin, int64_t end) {
  Ints axes(std::max<int64_t>(end - begin, 0));
  std::iota(axes.begin(), axes.end(), begin);
  return axes;
}

Ints inverse_permutation(const Ints& perm) {
  Ints inverse(perm.size());
  for (int64_t axis = 0; axis < std::ssize(perm); ++axis) inverse[perm[axis]] = axis;
  return inverse;
}

std::string to_string(const Shape& shape) {
  return cat("[", join(shape, [](const Dim& dim) { return dim.to_string(); }), "]");
}

std::string to_string(const TensorType& type) {
  return cat(name(type.dtype), to_string(type.shape));
}

std::string to_string(const Types& types) {
  return join(types, [](const TensorType& type) { return to_string(type); });
}

}  // namespace tenon
