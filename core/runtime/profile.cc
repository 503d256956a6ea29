#include "core/runtime/profile.h"

#include "tenon/config.h"

namespace tenon {

void Profile::begin_step(const Plan& plan, const Step& step, const BoundStep& bound,
                         const SymbolValues& symbols) {
  size_t& position = positions_[&step];
  // A program may be evicted during a run, and another take its addresses.
  if (position == 0 || entries_[position].outer != current_) {
    position = entries_.size();
    StepInfo info = describe_step(plan, step, settings_, &bound);
    if (step.kind == Step::kKernel || step.kind == Step::kAppend)
      info.result = result_at(*step.node, symbols);
    info.reads = edges_.add(plan, step, static_cast<int>(position));
    info.depth = current_ == 0 ? 0 : entries_[current_].info.depth + 1;
    info.subgraph = entries_[current_].subgraph;
    if (settings_.log_placement) log_message(LogLevel::kInfo, placement_message(info));
    entries_[current_].inner.push_back(position);
    entries_.push_back({std::move(info), current_});
  }
  current_ = position;
  count_work(plan, step, symbols, entries_[position].info);
}

void Profile::end_step(double milliseconds) {
  Entry& entry = entries_[current_];
  entry.info.milliseconds += milliseconds;
  ++entry.info.runs;
  current_ = entry.outer;
  entries_[current_].info.milliseconds -= milliseconds;
}

void Profile::append_to(std::vector<StepInfo>& steps) const {
  std::vector<size_t> order;
  list_inner(0, order);
  std::vector<int> places(entries_.size());
  for (size_t i = 0; i < order.size(); ++i) places[order[i]] = static_cast<int>(steps.size() + i);
  for (const size_t entry : order) {
    for (int& read : steps.emplace_back(entries_[entry].info).reads) read = places[read];
  }
}

void Profile::list_inner(size_t entry, std::vector<size_t>& order) const {
  for (const size_t inner : entries_[entry].inner) {
    order.push_back(inner);
    list_inner(inner, order);
  }
}

}  // namespace tenon
