#include "core/runtime/step_symbols.h"

#include <algorithm>

namespace tenon {
namespace {

StepSymbols::Set bit_of(size_t position) {
  return StepSymbols::Set{1} << std::min<size_t>(position, 63);
}

void collect(const Shape& dims, std::set<std::string>& names) {
  for (const Dim& dim : dims) dim.collect_symbols(names);
}

void collect(const Node& node, std::set<std::string>& names) {
  for (const Value input : node.inputs) {
    if (input) collect(input.shape(), names);
  }
  for (const TensorType& type : node.types) collect(type.shape, names);
  for (const auto& [name, value] : node.attrs) {
    if (const auto* dims = std::get_if<Shape>(&value)) collect(*dims, names);
  }
}

// All that a kernel is told when it is bound.
std::set<std::string> symbols_of_kernel(const Node& node, const KernelChoice& choice) {
  std::set<std::string> names;
  collect(node, names);
  if (choice.loop) collect(choice.loop->params(), names);
  if (!choice.partition) return names;
  for (const Partition::Member& member : choice.partition->members) collect(*member.node, names);
  return names;
}

}  // namespace

StepSymbols::StepSymbols(const Plan& plan, const Segment& segment) {
  for (int index = segment.first_step; index < segment.end_step; ++index) {
    const Step& step = plan.steps[index];
    Set& set = steps_.emplace_back();
    if (step.kind != Step::kKernel) continue;
    for (const std::string& name :
         symbols_of_kernel(*step.node, plan.assignment(*step.node).choice)) {
      const size_t position = std::ranges::find(names_, name) - names_.begin();
      if (position == names_.size()) names_.push_back(name);
      set |= bit_of(position);
    }
  }
}

StepSymbols::Set StepSymbols::changes(const SymbolValues& before, const SymbolValues& after) const {
  const auto value_in = [](const SymbolValues& values, const std::string& name) {
    const auto found = values.find(name);
    return found != values.end() ? std::optional(found->second) : std::nullopt;
  };
  Set set = 0;
  for (size_t i = 0; i < names_.size(); ++i) {
    if (value_in(before, names_[i]) != value_in(after, names_[i])) set |= bit_of(i);
  }
  return set;
}

}  // namespace tenon
