#include "core/runtime/step_symbols.h"

#include <algorithm>

namespace tenon {
namespace {

using Set = StepSymbols::Set;

Set bit_of(size_t position) { return Set{1} << std::min<size_t>(position, 63); }

// Finds the symbols of things, and adds those that are new to `names`.
class Finder {
 public:
  explicit Finder(std::vector<std::string>& names) : names_(names) {}

  // All that a kernel is told when it is bound.
  Set in_kernel(const Node& node, const KernelChoice& choice) {
    Set set = in_node(node);
    if (choice.loop) set |= in_dims(choice.loop->params());
    if (!choice.partition) return set;
    for (const Partition::Member& member : choice.partition->members) set |= in_node(*member.node);
    return set;
  }

 private:
  Set in_node(const Node& node) {
    Set set = 0;
    for (const Value input : node.inputs) set |= input ? in_dims(input.shape()) : 0;
    for (const TensorType& type : node.types) set |= in_dims(type.shape);
    for (const auto& [name, value] : node.attrs) {
      if (const auto* dims = std::get_if<Shape>(&value)) set |= in_dims(*dims);
    }
    return set;
  }

  Set in_dims(const Shape& dims) {
    Set set = 0;
    for (const Dim& dim : dims) {
      if (const std::string* name = dim.as_symbol()) {
        set |= named(*name);
      } else if (!dim.is_constant()) {
        std::set<std::string> names;
        dim.collect_symbols(names);
        for (const std::string& other : names) set |= named(other);
      }
    }
    return set;
  }

  Set named(const std::string& name) {
    const size_t position = std::ranges::find(names_, name) - names_.begin();
    if (position == names_.size()) names_.push_back(name);
    return bit_of(position);
  }

  std::vector<std::string>& names_;
};

}  // namespace

StepSymbols::StepSymbols(const Plan& plan, const Segment& segment) {
  Finder finder(names_);
  for (int index = segment.first_step; index < segment.end_step; ++index) {
    const Step& step = plan.steps[index];
    steps_.push_back(step.kind == Step::kKernel
                         ? finder.in_kernel(*step.node, plan.assignment(*step.node).choice)
                         : 0);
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
