// From an operation of a schedule, and those that are folded into it, to a vector loop.
#pragma once

#include <vector>

#include "plugins/cpu/jit/vector_loop.h"
#include "plugins/cpu/schedule.h"

namespace tenon::cpu {

bool can_vectorize(const std::vector<Operation>& operations, int index);

VectorLoop vectorize(const std::vector<Operation>& operations, int root);

}  // namespace tenon::cpu
