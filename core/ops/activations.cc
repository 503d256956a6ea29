// Activation functions: elementwise composites that libraries know by name.
#include <cmath>
#include <numbers>

#include "core/ops/checks.h"
#include "core/ops/op_def.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

template <Domain domain>
Types infer_activation(const Node& node) {
  expect_dtype(node.inputs, domain);
  return {node.inputs[0].type()};
}

Values relu(const Values& in, const Attrs& /*attrs*/) {
  return {maximum(in[0], scalar_like(in[0], 0))};
}

Values clip(const Values& in, const Attrs& attrs) {
  const Value low = scalar_like(in[0], attrs.get<double>("min"));
  const Value high = scalar_like(in[0], attrs.get<double>("max"));
  return {minimum(maximum(in[0], low), high)};
}

Values sigmoid(const Values& in, const Attrs& /*attrs*/) {
  return {cast(1 / (exp(-widened(in[0])) + 1), in[0].dtype())};
}

Values gelu(const Values& in, const Attrs& /*attrs*/) {
  const Value x = widened(in[0]);
  const Value erf = emit("Erf", {x * (1 / std::numbers::sqrt2)});
  return {cast(x * 0.5 * (erf + 1), in[0].dtype())};
}

Values gelu_tanh(const Values& in, const Attrs& /*attrs*/) {
  const Value x = widened(in[0]);
  const Value inner = (x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi);
  return {cast(x * 0.5 * (tanh(inner) + 1), in[0].dtype())};
}

template <Domain domain = Domain::kFloats>
OpDef activation(const char* name, decltype(OpDef::decompose) decompose,
                 const std::vector<AttrDef>& attrs = {}) {
  return {.name = name,
          .attrs = attrs,
          .traits = kElementwise | kActivation,
          .infer = infer_activation<domain>,
          .decompose = decompose};
}

}  // namespace

std::vector<OpDef> activation_ops() {
  return {
      activation<Domain::kNumbers>("Relu", relu),
      activation("Clip", clip, {required<double>("min"), required<double>("max")}),
      activation("Sigmoid", sigmoid),
      activation("Gelu", gelu),
      activation("GeluTanh", gelu_tanh),
  };
}

}  // namespace tenon
