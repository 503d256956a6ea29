// Formulas over ragged data: a vector of values that is cut into consecutive rows. Lengths, row
// numbers and results are int64 vectors.
#pragma once

#include "core/graph/graph.h"

namespace tenon {

// A scalar: the sum, or the largest element and at least 0.
Value total_of(Value lengths);
Value longest_of(Value lengths);
// 0, and then where each row ends.
Value splits_of(Value lengths);
// The lengths of `count` rows, from the row of each value.
Value lengths_of(Value rows, const Dim& count);

struct Places {
  Value rows;
  Value columns;
};

// Where each of the `total` values lies.
Places places_of(Value lengths, const Dim& total);

// `size` rows of `fill`, where the rows at `positions` are replaced by those of `values`, or
// combined with them by a reduction's `kind`. Values at position -1 are dropped.
Value scatter_into(Value fill, const Dim& size, Value positions, Value values,
                   const std::string& kind = "replace");

// Vectors of one length as the columns of a matrix; in general, along a new last axis.
Value side_by_side(const Values& columns);

}  // namespace tenon
