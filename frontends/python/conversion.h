// From Python's values to tensors and back. The common cases are here, and the rest in _convert.py.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "frontends/python/bindings.h"
#include "tenon/tensor_like.h"

namespace tenon::python {

// For an op. A value that is no tensor or variable is converted to `hint`, if that is given.
TensorLike to_operand(nb::handle value, DType hint = DType::invalid);

// The type of the first tensor or variable, or else of the first array. `invalid` if all are
// numbers.
DType leading_dtype(std::span<const nb::handle> values);

// For an op whose operands have one type.
template <typename... Handles>
std::array<TensorLike, sizeof...(Handles)> to_operands(const Handles&... values) {
  const DType hint = leading_dtype(std::array{nb::handle(values)...});
  return {to_operand(values, hint)...};
}

ShapeLike to_sizes(nb::handle value);

// For a model or a function. An array keeps its type and is known by its owner; numbers and lists
// become `hint`.
Tensor to_argument(nb::handle value, DType hint = DType::invalid);

// For an output. It is never a copy.
Tensor to_target(nb::handle value);

nb::object to_numpy(const Tensor& tensor);

// Runs an op.
template <typename Body>
Tensor run_op(const Body& body) {
  return unwrap(without_gil(body));
}

}  // namespace tenon::python
