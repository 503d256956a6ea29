// The promise that a value is the same in every run.
#pragma once

#include "core/graph/graph.h"

namespace tenon {

// `x`, computed from guaranteed copies of the inputs that it depends on. The prologue then holds
// all of that work, and repeats it if one of those inputs is another tensor; so the result is never
// stale. The inputs' other readers are not affected.
Value guarantee_const(Value x);

}  // namespace tenon
