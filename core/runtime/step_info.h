// Describes the steps of a plan to the user.
#pragma once

#include "core/runtime/binding.h"
#include "tenon/model.h"

namespace tenon {

// `bound` adds what only a binding knows, and may be null.
StepInfo describe_step(const Plan& plan, const Step& step, const Settings& settings,
                       const BoundStep* bound);

// What `set_log_device_placement` logs.
std::string placement_message(const StepInfo& step);

// For each op that falls back from the plan's device: the reason, such as "Add (no kernel)".
std::map<std::string, std::string> fallbacks(const Plan& plan);

}  // namespace tenon
