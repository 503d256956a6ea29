// What the Attention op shares with the rules that make it.
#pragma once

#include <cstdint>

#include "core/graph/type.h"

namespace tenon {

// The permutation between [batch..., heads, length, size] and [batch..., length, heads, size], in
// either direction. `rank` is at least 3.
Ints swap_of_heads(int64_t rank);

}  // namespace tenon
