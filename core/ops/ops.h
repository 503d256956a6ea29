// Shorthands that add ops to the graph of their operands, so that rules read as formulas.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/graph/graph.h"

namespace tenon {

inline Value emit(std::string_view op, const Values& inputs, const Attrs& attrs = {}) {
  return inputs.at(0).graph().add(op, inputs, attrs);
}

// A scalar with the element type of `like`.
Value scalar_like(Value like, double value);
// An int64 scalar.
Value dim_value(Graph& graph, const Dim& dim);

inline Value operator-(Value x) { return emit("Neg", {x}); }
inline Value operator+(Value a, Value b) { return emit("Add", {a, b}); }
inline Value operator-(Value a, Value b) { return emit("Sub", {a, b}); }
inline Value operator*(Value a, Value b) { return emit("Mul", {a, b}); }
inline Value operator/(Value a, Value b) { return emit("Div", {a, b}); }
inline Value operator+(Value a, double b) { return a + scalar_like(a, b); }
inline Value operator-(Value a, double b) { return a - scalar_like(a, b); }
inline Value operator*(Value a, double b) { return a * scalar_like(a, b); }
inline Value operator/(double a, Value b) { return scalar_like(b, a) / b; }

inline Value exp(Value x) { return emit("Exp", {x}); }
inline Value log(Value x) { return emit("Log", {x}); }
inline Value sqrt(Value x) { return emit("Sqrt", {x}); }
inline Value tanh(Value x) { return emit("Tanh", {x}); }
inline Value abs(Value x) { return emit("Abs", {x}); }
inline Value minimum(Value a, Value b) { return emit("Min", {a, b}); }
inline Value maximum(Value a, Value b) { return emit("Max", {a, b}); }
inline Value equal(Value a, Value b) { return emit("Equal", {a, b}); }
inline Value less(Value a, Value b) { return emit("Less", {a, b}); }
inline Value select(Value condition, Value a, Value b) { return emit("Select", {condition, a, b}); }

// These add nothing where the result would be `x`.
Value cast(Value x, DType dtype);
Value reshape(Value x, const Shape& shape);
Value transpose(Value x, const Ints& perm);
Value broadcast(Value x, const Shape& shape);
Value pad(Value x, Value fill, const Shape& low, const Shape& high);

// In float32 if its type is a narrower float, so that sums do not overflow or lose their tail.
Value widened(Value x);

// `size` elements of one axis, from `start` on.
Value slice_axis(Value x, int64_t axis, const Dim& start, const Dim& size);
Value gather(Value x, Value indices, int64_t axis);
// The int64 values 0, 1, ..., size - 1.
Value iota(Graph& graph, const Dim& size);

// `kind` is "sum", "prod", "min" or "max". The axes stay, with size 1.
Value reduce(Value x, const std::string& kind, const Ints& axes);
Value mean(Value x, const Ints& axes);

// The permutations between [N, C, spatial...] and [N, spatial..., C].
Ints to_channels_last(int64_t rank);
Ints to_channels_first(int64_t rank);

}  // namespace tenon
