// The matrices in the last two axes of a tensor.

#pragma once

#include <algorithm>

#include "core/graph/type.h"

namespace tenon {

// The permutation that transposes each of them. `rank` is at least 2.
inline Ints swap_of_last_axes(int64_t rank) {
  Ints perm = axis_range(0, rank);
  std::iter_swap(perm.end() - 1, perm.end() - 2);
  return perm;
}

}  // namespace tenon
