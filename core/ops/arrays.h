// Formulas that make, cut and rearrange whole arrays, for the importers to share.
#pragma once

#include <cstdint>
#include <string>

#include "core/graph/graph.h"

namespace tenon {

// How many elements a range has. The second takes float scalars; `key` is as for `read_sizes`.
Dim count_steps(const Dim& start, const Dim& limit, int64_t step);
Dim count_real_steps(Value start, Value limit, Value delta, const std::string& key);

// The axes of size 1. The trace then depends on which they are.
Ints unit_axes(Value x);
// `x` without `axes`, each of which must have size 1.
Value squeezed(Value x, const Ints& axes);
// The parts of `x` that have these sizes along `axis`, which they must make up.
Values split(Value x, int64_t axis, const Shape& sizes);
Value tiled(Value x, const Shape& repeats);

// `x` padded with its own elements. `mode` is "edge", "wrap", "reflect" or "symmetric", as in
// NumPy.
Value continued(Value x, const Shape& low, const Shape& high, const std::string& mode);
// Each sequence of the batch with its first `lengths` elements backwards.
Value reversed_sequences(Value x, Value lengths, int64_t batch_axis, int64_t time_axis);

// For each element of a matrix in the last two axes of `x`, its column less its row.
Value diagonal_numbers(Value x);
// Bools with a new axis of `depth`, true at each int64 index. One out of range sets none.
Value one_hot(Value indices, const Dim& depth, int64_t axis);

// The running "sum" or "prod", without each element itself if `exclusive`.
Value running(Value x, const std::string& kind, int64_t axis, bool exclusive, bool backwards);
// Each element plus those up to `before` and `after` places from it along `axis`.
Value neighbourhood_sums(Value x, int64_t axis, int64_t before, int64_t after);

}  // namespace tenon
