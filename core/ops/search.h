// Formulas whose results have sizes that depend on the data. Keys are as for `read_sizes`.
#pragma once

#include <cstdint>
#include <string>

#include "core/graph/graph.h"

namespace tenon {

// The int64 coordinates of the elements that are not zero, as [rank, count].
Value nonzero_coordinates(Value x, const std::string& key);

// The different slices along an axis, as int64 vectors.
struct Distinct {
  Value firsts;   // where each is first found
  Value inverse;  // for each slice of the operand, which of them it is
  Value counts;
};

// In ascending order, or in that of their first places. All NaNs are one value.
Distinct distinct(Value x, int64_t axis, bool sorted, const std::string& key);

}  // namespace tenon
