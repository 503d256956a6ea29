// Batch-norm folding, as algebra on ops. The new weights are constant work for the prologue, so
// weights that another node shares are left as they were.
#include "core/ops/ops.h"
#include "core/passes/channels.h"
#include "core/passes/passes.h"
#include "core/passes/pattern.h"

namespace tenon {
namespace {

// Reordering the arithmetic costs too much accuracy in narrower types.
bool is_wide_float(Value value) {
  return is_floating(value.dtype()) && info(value.dtype()).bits >= 32;
}

// The weights of `result` with each output channel's multiplied by its element of `scale`.
Value scaled_weights(Value result, Value scale) {
  const Value weights = result.node().inputs[1];
  Shape shape(weights.rank(), 1);
  int64_t axis = 0;
  if (result.is("MatMul"))
    axis = weights.rank() - (result.node().attr<bool>("transpose_b") ? 2 : 1);
  shape[axis] = product(scale.shape());
  return weights * reshape(scale, shape);
}

Rules rules_for(const char* op) {
  const Pattern x;
  const Pattern linear(op, {x, any_constant()});
  const Pattern scale = any_constant();
  const Pattern bias = any_constant();
  const Pattern shift = any_constant();
  const auto fits = [=](const Match& match, const std::vector<Pattern>& operands) {
    if (!match || !is_wide_float(match[linear])) return false;
    for (const Pattern& operand : operands) {
      if (!is_per_channel(match[operand], match[linear])) return false;
    }
    match.absorb();
    return true;
  };
  const auto scaled = [=](const Match& match) {
    return rebuild(match[linear], {match[x], scaled_weights(match[linear], match[scale])});
  };
  return {
      // op(x, w) * scale = op(x, w * scale)
      [=, formula = linear * scale](Value root, const Uses& uses) {
        const Match match(formula, root, uses);
        return fits(match, {scale}) ? scaled(match) : Value();
      },
      // (op(x, w) + bias) * scale = op(x, w * scale) + bias * scale
      [=, formula = (linear + bias) * scale](Value root, const Uses& uses) -> Value {
        const Match match(formula, root, uses);
        if (!fits(match, {bias, scale})) return {};
        const Value product = scaled(match);
        return product + match[bias] * match[scale];
      },
      // (op(x, w) + bias) + shift = op(x, w) + (bias + shift)
      [=, formula = (linear + bias) + shift](Value root, const Uses& uses) {
        const Match match(formula, root, uses);
        return fits(match, {bias, shift}) ? match[linear] + (match[bias] + match[shift]) : Value();
      },
  };
}

}  // namespace

Rules scale_folding_rules() {
  Rules rules = rules_for("Conv");
  for (Rule& rule : rules_for("MatMul")) rules.push_back(std::move(rule));
  return rules;
}

}  // namespace tenon
