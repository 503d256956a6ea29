// Identities that hold for every value, NaN and the infinities included.
#include <algorithm>

#include "core/ops/op_def.h"
#include "core/ops/ops.h"
#include "core/passes/passes.h"

namespace tenon {
namespace {

// op(literals...) = a literal, for results of one element: those are what patterns read.
Value fold_scalar(Value root, const Uses& /*uses*/) {
  const Node& node = root.node();
  const auto& evaluate = root.graph().context().evaluate;
  const auto known = [](Value input) { return !input || literal(input) != nullptr; };
  if (!evaluate || !root.is_constant() || node.inputs.empty() || product(root.shape()) != 1 ||
      !std::ranges::all_of(node.inputs, known)) {
    return {};
  }
  return root.graph().add_constant(evaluate(root));
}

// op(x) = x, where op only moves or converts and the type stays
Value drop_identity(Value root, const Uses& /*uses*/) {
  const Node& node = root.node();
  if (node.inputs.empty() || root.type() != node.inputs[0].type()) return {};
  const bool identity = root.is("Reshape") || root.is("Broadcast") || root.is("Cast") ||
                        root.is("Pad") || (root.is("Concat") && node.inputs.size() == 1) ||
                        (root.is("Slice") && node.attr<Ints>("steps") == Ints(root.rank(), 1)) ||
                        (root.is("Transpose") && std::ranges::is_sorted(node.attr<Ints>("perm")));
  return identity ? node.inputs[0] : Value();
}

// reshape(reshape(x)) = reshape(x)
Value join_reshapes(Value root, const Uses& /*uses*/) {
  if (!root.is("Reshape") || !root.node().inputs[0].is("Reshape")) return {};
  return reshape(root.node().inputs[0].node().inputs[0], root.shape());
}

// transpose(transpose(x)) = transpose(x)
Value join_transposes(Value root, const Uses& /*uses*/) {
  if (!root.is("Transpose") || !root.node().inputs[0].is("Transpose")) return {};
  const Node& inner = root.node().inputs[0].node();
  return transpose(inner.inputs[0],
                   permuted(inner.attr<Ints>("perm"), root.node().attr<Ints>("perm")));
}

// x * 1 = x / 1 = pow(x, 1) = x
Value drop_unit_factor(Value root, const Uses& /*uses*/) {
  if (!root.is("Mul") && !root.is("Div") && !root.is("Pow")) return {};
  const Values& in = root.node().inputs;
  if (scalar_literal(in[1]) == 1.0 && in[0].type() == root.type()) return in[0];
  if (root.is("Mul") && scalar_literal(in[0]) == 1.0 && in[1].type() == root.type()) return in[1];
  return {};
}

// pow(x, 2) = x * x;  pow(x, 3) = x * x * x
Value expand_power(Value root, const Uses& /*uses*/) {
  if (!root.is("Pow")) return {};
  const Value x = root.node().inputs[0];
  const std::optional<double> exponent = scalar_literal(root.node().inputs[1]);
  // In a narrow type, the first product would be rounded.
  if (exponent == 3.0 && is_floating(x.dtype()) && info(x.dtype()).bits < 32) return {};
  if (x.type() != root.type() || (exponent != 2.0 && exponent != 3.0)) return {};
  return exponent == 2.0 ? x * x : x * x * x;
}

}  // namespace

Rules algebra_rules() {
  return {fold_scalar,     drop_identity,    join_reshapes,
          join_transposes, drop_unit_factor, expand_power};
}

}  // namespace tenon
