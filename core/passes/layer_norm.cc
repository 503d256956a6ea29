// Layer norms, as exporters write them out.
#include <algorithm>

#include "core/ops/ops.h"
#include "core/passes/passes.h"
#include "core/passes/pattern.h"

namespace tenon {
namespace {

// A value of any shape whose elements are all `number`.
Pattern filled_with(double number) {
  return Pattern([number](Value value) {
    while (value.is("Reshape") || value.is("Broadcast")) value = value.node().inputs[0];
    return scalar_literal(value) == number;
  });
}

// The shape without the ones at its end.
Shape trimmed(Shape shape) {
  while (shape.size() > 1 && shape.back() == 1) shape.pop_back();
  return shape;
}

// Whether `mean` has one element for each row of `x`, and those rows are dense.
bool is_of_rows(Value mean, Value x) {
  if (x.rank() == 0) return false;
  Shape expected = x.shape();
  expected[trimmed(expected).size() - 1] = 1;
  return mean.shape() == expected;
}

// (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon) = LayerNorm(x), also where the division is
// a product with the reciprocal, which may have been scaled first
Rule layer_norm_rule() {
  const Pattern x;
  const Pattern scale;
  const Pattern shift;
  const Pattern epsilon = any_number();
  const Pattern mean("Mean", {x});
  const Pattern centred = x - mean;
  const Pattern variance("Mean", {centred * centred});
  // It is 0 but for rounding. TensorFlow takes its square from the variance.
  const Pattern drift("Mean", {centred});
  std::vector<Pattern> formulas;
  for (const Pattern& spread : {variance, Pattern("Relu", {variance - drift * drift})}) {
    const Pattern deviation("Sqrt", {spread + epsilon});
    const Pattern reciprocal = filled_with(1) / deviation;
    const Pattern factor = reciprocal * scale;
    formulas.insert(formulas.end(), {centred / deviation, centred * reciprocal, centred * factor,
                                     x * factor + (shift - mean * factor)});
  }
  return [=](Value root, const Uses& uses) -> Value {
    for (const Pattern& formula : formulas) {
      const Match match(formula, root, uses);
      const auto fits = [&](const Pattern& part) {
        return !match.has(part) || is_of_rows(match[part], match[x]);
      };
      if (!match || match[x].type() != root.type() || !fits(mean) || !fits(variance) ||
          !fits(drift))
        continue;
      match.absorb();
      const Value rows = reshape(match[x], trimmed(root.shape()));
      Value y = reshape(emit("LayerNorm", {rows}, {{"epsilon", *scalar_literal(match[epsilon])}}),
                        root.shape());
      if (match.has(scale)) y = y * match[scale];
      return match.has(shift) ? y + match[shift] : y;
    }
    return {};
  };
}

// reshape(LayerNorm(x)) + 0 = reshape(LayerNorm(x)). Keras 2 makes a layer norm of a batch norm
// that has no shift.
Value drop_zero_shift(Value root, const Uses& uses) {
  static const Pattern norm("Reshape",
                            {Pattern([](Value value) { return value.is("LayerNorm"); })});
  static const Pattern formula = norm + filled_with(0);
  const Match match(formula, root, uses);
  return match && match[norm].type() == root.type() ? match[norm] : Value();
}

// reshape(LayerNorm(reshape(x))) = LayerNorm(x), where the rows stay
Value unflatten_layer_norm(Value root, const Uses& uses) {
  if (!root.is("Reshape") || root.rank() == 0) return {};
  const Value norm = root.node().inputs[0];
  if (!norm.is("LayerNorm") || uses(norm) > 1 || norm.dim(-1) != root.dim(-1)) return {};
  Values inputs = norm.node().inputs;
  if (!inputs[0].is("Reshape")) return {};
  inherit_sources({norm});
  inputs[0] = reshape(inputs[0].node().inputs[0], root.shape());
  return rebuild(norm, inputs);
}

// LayerNorm(x) * scale = LayerNorm(x, scale);  LayerNorm(x, scale) + shift = LayerNorm(x, scale,
// shift)
Value join_layer_norm_affine(Value root, const Uses& uses) {
  if (!root.is("Mul") && !root.is("Add")) return {};
  const int slot = root.is("Mul") ? 1 : 2;
  for (const int side : {0, 1}) {
    const Value norm = root.node().inputs[side];
    const Value other = root.node().inputs[1 - side];
    if (!norm.is("LayerNorm") || uses(norm) > 1 || norm.type() != root.type()) continue;
    Values inputs = norm.node().inputs;
    const Shape row = {norm.dim(-1)};
    if (inputs[slot] || inputs[2] || other.shape() != with_rank(row, other.rank())) continue;
    inherit_sources({norm});
    inputs[slot] = reshape(other, row);
    return rebuild(norm, inputs);
  }
  return {};
}

}  // namespace

Rules layer_norm_rules() {
  return {layer_norm_rule(), drop_zero_shift, unflatten_layer_norm, join_layer_norm_affine};
}

}  // namespace tenon
