// Describes the steps of a plan to the user.
#pragma once

#include "core/runtime/binding.h"
#include "tenon/model.h"

namespace tenon {

// `bound` adds what only a binding knows, and may be null.
StepInfo describe_step(const Plan& plan, const Step& step, const BoundStep* bound);

// For each op that falls back from the plan's device: the reason, such as "Add (no kernel)".
std::map<std::string, std::string> fallbacks(const Plan& plan);

}  // namespace tenon
