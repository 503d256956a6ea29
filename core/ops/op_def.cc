#include "core/ops/op_def.h"

#include <algorithm>

#include "core/error.h"
#include "core/nearest.h"

namespace tenon {

const std::vector<OpDef>& all_ops() {
  // Never destroyed, so that models may outlive main.
  static const auto* const ops = [] {
    auto* all = new std::vector<OpDef>;
    for (const auto family :
         {built_in_ops, elementwise_ops, activation_ops, movement_ops, reduction_ops,
          normalization_ops, matmul_ops, attention_ops, window_ops, resize_ops, box_ops,
          fourier_ops, random_ops, quantization_ops, control_ops, sequence_ops}) {
      for (OpDef& op : family()) all->push_back(std::move(op));
    }
    std::ranges::sort(*all, {}, &OpDef::name);
    return all;
  }();
  return *ops;
}

const OpDef* find_op(std::string_view name) {
  const auto found = std::ranges::lower_bound(all_ops(), name, {}, &OpDef::name);
  return found != all_ops().end() && found->name == name ? &*found : nullptr;
}

const OpDef& op_named(std::string_view name) {
  const OpDef* op = find_op(name);
  if (op == nullptr) {
    fail(StatusCode::kNotFound, "there is no op named '", name, "'",
         did_you_mean(name, all_ops(), &OpDef::name));
  }
  return *op;
}

void complete_node(Node& node, const Attrs& attrs) {
  const OpDef& op = *node.op;
  const int64_t given = std::ssize(node.inputs);
  const int64_t most =
      op.num_inputs == OpDef::kAnyNumber ? std::max<int64_t>(given, 1) : op.num_inputs;
  const int64_t least = most - op.num_optional;
  if (given < least || given > most) invalid(op.name, " takes ", most, " inputs, not ", given);
  node.inputs.resize(most);
  for (int64_t i = 0; i < least; ++i) {
    if (!node.inputs[i]) invalid("input ", i, " of ", op.name, " is missing");
  }

  for (const AttrDef& attr : op.attrs) {
    const AttrValue* value = attrs.find(attr.name);
    if (value == nullptr && attr.required)
      invalid(op.name, " needs the attribute '", attr.name, "'");
    if (value != nullptr && value->index() != attr.value.index()) {
      invalid("the attribute '", attr.name, "' of ", op.name, " has the wrong type");
    }
    node.attrs.set(attr.name, value != nullptr ? *value : attr.value);
  }
  for (const auto& [name, value] : attrs) {
    if (node.attrs.find(name) == nullptr) invalid(op.name, " has no attribute '", name, "'");
  }
}

}  // namespace tenon
