// What the Attention op shares with the rules that make it.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/graph/graph.h"

namespace tenon {

// The permutation between [batch..., heads, length, size] and [batch..., length, heads, size], in
// either direction. `rank` is at least 3.
Ints swap_of_heads(int64_t rank);

// Grouped heads: `shared` is [batch, groups, ...], and each group serves the same number of the
// heads of `x`, which is [batch, heads, length, size]. This lays those heads' rows end to end, as
// [batch, groups, heads / groups * length, size], so that nothing shared has to be repeated.
Value grouped_rows(Value x, Value shared);

// Adds `op`, Attention or SafeAttention, for operands of rank 4 with their heads first, of which
// the keys and values may be grouped.
Value grouped_attention(std::string_view op, const Values& inputs, const Attrs& attrs);

}  // namespace tenon
