// Narrow floats compute by widening: op(x) = narrow(op(wide(x))). The result is rounded once, as
// the op defines it, and the casts stay, so the graph's roundings do too.
#include <algorithm>

#include "core/loops/region.h"
#include "core/ops/op_def.h"
#include "core/ops/ops.h"
#include "core/passes/passes.h"

namespace tenon {
namespace {

bool is_narrow(Value value) {
  return value && is_floating(value.dtype()) && info(value.dtype()).bits < 32;
}

// Loops widen in registers, as do the parts of a row-wise op. Other ops must have no attribute that
// names a type, and no effect.
bool computes_in_its_type(const Node& node) {
  const auto is_type = [](const Attrs::Entry& attr) {
    return std::holds_alternative<DType>(attr.second);
  };
  const auto fits = [&](Value input) {
    return !input || !is_floating(input.dtype()) || input.dtype() == node.types[0].dtype;
  };
  return node.op->plugin == nullptr && !node.inputs.empty() && is_narrow(node.inputs[0]) &&
         (node.op->traits & (kBuiltIn | kStateful | kRunTime | kRowWise)) == 0 &&
         !has_loop_form(node) && std::ranges::all_of(node.inputs, fits) &&
         std::ranges::none_of(node.attrs, is_type);
}

// The device that runs the node in one piece, in either layout; null if it would be decomposed.
const Device* device_for_whole(const Placer& placer, Value value) {
  if (const Value legal = placer.legalize(value)) {
    if (!legal.is("Transpose") || legal.node().inputs[0].node().op != value.node().op)
      return nullptr;
    value = legal.node().inputs[0];
  }
  const StatusOr<Assignment> assignment = placer.try_assign(value.node());
  return assignment.ok() ? assignment->choice.device : nullptr;
}

Value widen(const Placer& placer, Value root) {
  const Node& node = root.node();
  if (!is_narrow(root) || !computes_in_its_type(node)) return {};
  const Device* narrow_device = device_for_whole(placer, root);
  if (narrow_device == &placer.device()) return {};
  Values inputs;
  for (const Value input : node.inputs) inputs.push_back(input ? widened(input) : input);
  const Value wide = rebuild(root, inputs);
  const Device* wide_device = device_for_whole(placer, wide);
  // A fallback for the whole is no better than its parts on the device.
  const bool is_better =
      wide_device == &placer.device() ||
      (narrow_device != nullptr && wide_device != nullptr && wide_device != narrow_device);
  return is_better ? cast(wide, root.dtype()) : Value();
}

}  // namespace

Rule widening_rule(const Placer& placer) {
  return [&](Value root, const Uses& /*uses*/) { return widen(placer, root); };
}

}  // namespace tenon
