#include "core/runtime/profile.h"

#include "core/runtime/step_info.h"
#include "tenon/config.h"

namespace tenon {

void Profile::begin_step(const Plan& plan, const Step& step, const BoundStep& bound) {
  size_t& position = positions_[&step];
  // A program may be evicted during a run, and another take its addresses.
  if (position == 0 || entries_[position].outer != current_) {
    position = entries_.size();
    StepInfo info = describe_step(plan, step, settings_, &bound);
    info.depth = current_ == 0 ? 0 : entries_[current_].info.depth + 1;
    info.subgraph = entries_[current_].subgraph;
    if (settings_.log_placement) log(LogLevel::kInfo, placement_message(info));
    entries_[current_].inner.push_back(position);
    entries_.push_back({std::move(info), current_});
  }
  current_ = position;
}

void Profile::end_step(double milliseconds) {
  Entry& entry = entries_[current_];
  entry.info.milliseconds += milliseconds;
  ++entry.info.runs;
  current_ = entry.outer;
  entries_[current_].info.milliseconds -= milliseconds;
}

void Profile::append_inner(size_t entry, std::vector<StepInfo>& steps) const {
  for (const size_t inner : entries_[entry].inner) {
    steps.push_back(entries_[inner].info);
    append_inner(inner, steps);
  }
}

}  // namespace tenon
