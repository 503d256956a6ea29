// Einstein's summation, as transposes, sums and matrix products.
#pragma once

#include <string_view>

#include "core/graph/graph.h"

namespace tenon {

// `equation` is as NumPy reads it: with or without "->", with "..." and with repeated letters. An
// axis of size 1 stretches.
Value einsum(std::string_view equation, const Values& operands);

}  // namespace tenon
