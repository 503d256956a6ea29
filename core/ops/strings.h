// Numbers as text. Only the host can make strings, so the executor does this itself.
#pragma once

#include "core/graph/graph.h"

namespace tenon {

// From real numbers to strings, or from strings to a real type.
Value cast_text(Value x, DType to);

// The work of a CastText node on a dense tensor. Throws for a string that is no number.
Tensor cast_text(const Tensor& x, DType to);

}  // namespace tenon
