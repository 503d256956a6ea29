// activation(op(x, w) + bias + residual) = FusedOp(x, w, bias, residual), one stage at a time.
#include "core/ops/epilogue.h"
#include "core/ops/ops.h"
#include "core/passes/channels.h"
#include "core/passes/passes.h"

namespace tenon {
namespace {

// Whether `root` alone reads `result`, and the op that makes it can take one more stage.
bool is_open(Value result, Value root, const Uses& uses) {
  const Node& node = result.node();
  if (fused_form(*node.op) == nullptr || uses(result) > 1 || result.type() != root.type() ||
      result.is_constant() || !is_floating(result.dtype())) {
    return false;
  }
  return node.attrs.find("activation") == nullptr || node.attr<std::string>("activation").empty();
}

Values fused_inputs(Value result) {
  Values inputs = result.node().inputs;
  inputs.resize(fused_form(*result.node().op)->num_inputs);
  return inputs;
}

// The fused node, if the device that has `result` accepts it.
Value try_fusing(const Placer& placer, Value result, const Values& inputs, const Attrs& changes) {
  Graph& graph = result.graph();
  const Sources own = graph.sources();
  inherit_sources({result});
  const Node& node = result.node();
  const Value fused = graph.add_node(*fused_form(*node.op), inputs, node.attrs.with(changes))[0];
  graph.set_sources(own);
  const StatusOr<Assignment> plain = placer.try_assign(node);
  return plain.ok() && offer(fused.node(), *plain->choice.device).ok() ? fused : Value();
}

Value attach_addend(const Placer& placer, Value root, const Uses& uses) {
  if (!root.is("Add")) return {};
  // The later operand first: the earlier one is then ready, and need not wait in memory.
  Values operands = root.node().inputs;
  if (operands[0].id() < operands[1].id()) std::swap(operands[0], operands[1]);
  for (const int side : {0, 1}) {
    const Value result = operands[side];
    const Value addend = operands[1 - side];
    if (!is_open(result, root, uses)) continue;
    Values inputs = fused_inputs(result);
    if (inputs[kResidualInput]) continue;
    if (!inputs[kBiasInput] && is_per_channel(addend, result)) {
      inputs[kBiasInput] = reshape(addend, {product(addend.shape())});
    } else if (addend.shape() == result.shape()) {
      inputs[kResidualInput] = addend;
    } else {
      continue;
    }
    if (const Value fused = try_fusing(placer, result, inputs, {})) return fused;
  }
  return {};
}

Value attach_activation(const Placer& placer, Value root, const Uses& uses) {
  const Node& node = root.node();
  if (!node.op->has(kActivation) || !is_open(node.inputs[0], root, uses)) return {};
  return try_fusing(placer, node.inputs[0], fused_inputs(node.inputs[0]),
                    node.attrs.with({{"activation", node.op->name}}));
}

}  // namespace

Rules epilogue_rules(const Placer& placer) {
  return {[&](Value root, const Uses& uses) { return attach_addend(placer, root, uses); },
          [&](Value root, const Uses& uses) { return attach_activation(placer, root, uses); }};
}

}  // namespace tenon
