// What the rules that map and replace values share.
#pragma once

#include "frontends/onnx/rules.h"

namespace tenon::onnx {

// A list attribute as a constant vector, if the node has it.
template <typename T>
Value list_of(OnnxNode& node, const std::string& name) {
  const std::optional<std::vector<T>> values = node.find<std::vector<T>>(name);
  if (!values) return {};
  const Value list =
      node.graph().add_constant(unwrap(Tensor::from_values({std::ssize(*values)}, *values)));
  return std::is_same_v<T, double> ? cast(list, DType::float32) : list;
}

// NaN matches NaN.
inline Value matches(Value a, Value b) {
  if (!is_floating(a.dtype())) return equal(a, b);
  return emit("Or", {equal(a, b), emit("Not", {emit("Or", {equal(a, a), equal(b, b)})})});
}

}  // namespace tenon::onnx
