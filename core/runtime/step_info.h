// Describes the steps of a plan to the user.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/runtime/binding.h"
#include "tenon/model.h"

namespace tenon {

// `bound` adds what only a binding knows, and may be null.
StepInfo describe_step(const Plan& plan, const Step& step, const Settings& settings,
                       const BoundStep* bound);

// `StepInfo::result` with the sizes of one run.
std::string result_at(const Node& node, const SymbolValues& symbols);

// Adds to `flops` and `bytes` what one run of the step does.
void count_work(const Plan& plan, const Step& step, const SymbolValues& symbols, StepInfo& info);

// Finds `StepInfo::reads` for steps that it is shown in the order in which they run.
class StepEdges {
 public:
  // Gives the positions of the steps that this one reads, ascending.
  std::vector<int> add(const Plan& plan, const Step& step, int position);

 private:
  std::map<const Buffer*, int> buffer_writers_;
  // Calls take and give values, which need have no buffer.
  std::map<std::pair<const Node*, int>, int> value_writers_;
};

// What `set_log_device_placement` logs.
std::string placement_message(const StepInfo& step);

// For each op that falls back from the plan's device: the reason, such as "Add (no kernel)".
std::map<std::string, std::string> fallbacks(const Plan& plan);

}  // namespace tenon
