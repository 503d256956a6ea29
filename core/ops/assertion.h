// Checks of a model's own, which fail its run.
#pragma once

#include <span>
#include <string>

#include "core/graph/graph.h"

namespace tenon {

// Unless the condition, one bool, is true, the run fails with INVALID_ARGUMENT. The message is
// followed by the first `shown` elements of each of `data`, or by all if that is negative.
void add_assert(Value condition, const std::string& message, const Values& data = {},
                int64_t shown = 3);

// The work of an Assert node.
void run_assert(const Node& node, std::span<const Tensor> operands);

}  // namespace tenon
