// The checks that type rules share. Each throws INVALID_ARGUMENT, saying what was expected.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/graph/graph.h"

namespace tenon {

// Sets of element types. The quantised types count as the integers that they store.
enum class Domain {
  kAny,
  kValues,  // all but resource and variant

  kAlgebraic,  // numbers and complex numbers
  kAnalytic,   // floats and complex numbers
  kNumbers,    // floats and integers
  kFloats,
  kIntegers,
  kBits,     // integers and bool
  kOrdered,  // numbers and bool
};

// Returns the element type of `values`, which must be one type, and in `domain`. Absent values are
// passed over.
DType expect_dtype(const Values& values, Domain domain);

void expect_rank_at_least(Value value, int64_t rank);
// Attributes hold axes in their non-negative form.
void expect_axis(int64_t axis, int64_t rank);
// Also checks that they ascend.
void expect_axes(const Ints& axes, int64_t rank);
// The non-negative forms of a user's axes. Both throw for one that is out of range or repeated.
int64_t normalize_axis(int64_t axis, int64_t rank);
Ints normalize_axes(Ints axes, int64_t rank);

void expect_length(std::string_view attr, int64_t length, int64_t expected);
void expect_non_negative(Graph& graph, std::string_view what, const Shape& dims);
// One of "sum", "prod", "min" and "max".
void expect_reduction_kind(std::string_view kind);
void expect_shape(Value value, std::string_view what, const Shape& expected);

// NumPy's broadcasting. Only the constant 1 stretches; other dimensions are assumed equal.
Shape broadcast_shapes(Graph& graph, const Shape& a, const Shape& b);
// Of all the node's inputs.
Shape broadcast_inputs(const Node& node);

}  // namespace tenon
