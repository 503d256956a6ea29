// Formulas over indices, for the ops that pick, place and search. Indices are int32 or int64, and
// every result that is an index is int64.
#pragma once

#include <cstdint>
#include <string>

#include "core/graph/graph.h"

namespace tenon {

// 0, 1, ..., size - 1 along `axis` of a tensor whose other axes have size 1.
Value iota_along(Graph& graph, const Dim& size, int64_t axis, int64_t rank);
// The elements of `x` in one axis.
Value flat(Value x);
// `x` with one axis backwards.
Value reversed(Value x, int64_t axis);
// A scalar of any type: 0, false or the empty string.
Value zero_like(Value x);

// The non-negative forms of indices into an axis of `size`. One outside [-size, size) fails the
// run.
Value checked_indices(Value indices, const Dim& size);
// Moves the negative ones out of range, for an op that does not count from the end.
Value without_wrapping(Value indices, const Dim& size);

// Where in a flat tensor of `shape` each point of `indices` lies, once its coordinate along `axis`
// is replaced by its value. The values must be int64, within [0, shape[axis]).
Value element_positions(const Shape& shape, Value indices, int64_t axis);
// result[i, j] = x[i, indices[i, j]], and likewise for any rank and axis, with such indices.
Value take_along(Value x, Value indices, int64_t axis);

// The data with its indexed axes joined into one, and the places along it.
struct Rows {
  Value data;
  Value positions;
};

// The last axis of `indices` holds coordinates on the axes of `x` that follow the batch's.
Rows indexed_rows(Value x, Value indices, int64_t batch_rank);

// Where the "max" or "min" is along `axis`, which stays with size 1. Of equal ones it is the first,
// or the last; a NaN beats every number.
Value arg_extreme(Value x, const std::string& kind, int64_t axis, bool last = false);

// The number in `count`, which cannot be negative, as a dimension. `key` is as for `read_sizes`.
Dim read_count(Value count, const std::string& key);
// The positions at which a vector of bools is true, in order. Their number is read under `key`.
Value true_positions(Value mask, const std::string& key);

}  // namespace tenon
