// What the rules of numeric ops share.
#pragma once

#include <string_view>

#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

void expect_rank(Value x, std::string_view what, int64_t rank);
Value scalar_input(TfNode& node, size_t index, std::string_view what);
// The one element of an integer input.
Dim size_input(TfNode& node, size_t index, std::string_view what);
// The elements of an integer vector, none of them negative.
Shape shape_input(TfNode& node, size_t index);

// What goes before and after each axis.
struct Margins {
  Shape low;
  Shape high;
};

// From an input of shape [count, 2], with nothing negative.
Margins margins_input(TfNode& node, size_t index, int64_t count);

// The attribute that says how many results there are.
int64_t result_count(TfNode& node, const std::string& attribute);

// By the attribute `data_format`.
bool has_channels_last(TfNode& node);

// An input of real floats, in float32 if they are narrower.
Value float_input(TfNode& node, size_t index);

inline Value negation(Value x) { return emit("Not", {x}); }
inline Value both(Value a, Value b) { return emit("And", {a, b}); }
inline Value either(Value a, Value b) { return emit("Or", {a, b}); }
inline Value at_most(Value a, Value b) { return emit("LessEqual", {a, b}); }
inline Value is_zero(Value x) { return equal(x, scalar_like(x, 0)); }
inline Value is_negative(Value x) { return less(x, scalar_like(x, 0)); }
Value is_finite(Value x);
// Whether each int64 index is in [0, size).
Value is_within(Value indices, const Dim& size);

// `x` with a new axis of size 1.
Value expanded(Value x, int64_t axis);
// `x` with ones after its shape, up to `rank` axes.
Value leading(Value x, int64_t rank);

}  // namespace tenon::tensorflow
