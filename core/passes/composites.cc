// Composites that exporters write out as formulas.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/ops/ops.h"
#include "core/passes/passes.h"
#include "core/passes/pattern.h"

namespace tenon {
namespace {

// The first of the formulas that matches, with `x` as large as the result. (A constant of a higher
// rank would make the result larger.)
std::optional<Match> match_any(const std::vector<Pattern>& formulas, const Pattern& x, Value root,
                               const Uses& uses) {
  for (const Pattern& formula : formulas) {
    Match match(formula, root, uses);
    if (match && match[x].type() == root.type()) return match;
  }
  return std::nullopt;
}

// x * gate / 2, in each order of multiplying
std::vector<Pattern> gated(const Pattern& x, const std::vector<Pattern>& gates) {
  std::vector<Pattern> formulas;
  for (const Pattern& gate : gates) {
    formulas.insert(formulas.end(), {x * gate * 0.5, x * 0.5 * gate, x * (gate * 0.5)});
  }
  return formulas;
}

Rule activation_rule(const char* op, const Pattern& x, const std::vector<Pattern>& formulas) {
  return [=](Value root, const Uses& uses) -> Value {
    const std::optional<Match> match = match_any(formulas, x, root, uses);
    if (!match) return {};
    match->absorb();
    return emit(op, {(*match)[x]});
  };
}

// x * (1 + erf(x / sqrt(2))) / 2 = Gelu(x)
Rule gelu_rule() {
  const Pattern x;
  const auto gate = [](const Pattern& scaled) { return Pattern("Erf", {scaled}) + 1; };
  return activation_rule("Gelu", x,
                         gated(x, {gate(x / std::numbers::sqrt2), gate(x * std::sqrt(0.5))}));
}

// x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2 = GeluTanh(x)
Rule gelu_tanh_rule() {
  const Pattern x;
  const Pattern inner = (x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi);
  return activation_rule("GeluTanh", x, gated(x, {Pattern("Tanh", {inner}) + 1}));
}

// min(max(x, low), high) = Clip(x)
Rule clip_rule() {
  const Pattern x;
  const Pattern low = any_number();
  const Pattern high = any_number();
  const Pattern from_low("Min", {Pattern("Max", {x, low}), high});
  const Pattern from_zero("Min", {Pattern("Relu", {x}), high});
  return [=](Value root, const Uses& uses) -> Value {
    const std::optional<Match> general = match_any({from_low}, x, root, uses);
    const std::optional<Match> match = general ? general : match_any({from_zero}, x, root, uses);
    if (!match) return {};
    const double least = general ? *scalar_literal((*match)[low]) : 0;
    const double most = *scalar_literal((*match)[high]);
    if (!(least <= most)) return {};
    match->absorb();
    return emit("Clip", {(*match)[x]}, {{"min", least}, {"max", most}});
  };
}

// (x - mean(x)) / sqrt(mean((x - mean(x))^2) + epsilon) = LayerNorm(x), over the last axis
Rule layer_norm_rule() {
  const Pattern x;
  const Pattern epsilon = any_number();
  const Pattern mean("Mean", {x});
  const Pattern centred = x - mean;
  const Pattern variance("Mean", {centred * centred});
  const Pattern formula = centred / Pattern("Sqrt", {variance + epsilon});
  return [=](Value root, const Uses& uses) -> Value {
    const std::optional<Match> match = match_any({formula}, x, root, uses);
    const auto over_last_axis = [&](const Pattern& pattern) {
      return (*match)[pattern].node().attr<Ints>("axes") == Ints{root.rank() - 1};
    };
    if (!match || !over_last_axis(mean) || !over_last_axis(variance)) return {};
    match->absorb();
    return emit("LayerNorm", {(*match)[x]}, {{"epsilon", *scalar_literal((*match)[epsilon])}});
  };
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

// reshape(transpose(reshape(x))) = transpose(x), where the reshapes only join and part the batches
// of the matrices that are transposed
Value join_batched_transpose(Value root, const Uses& uses) {
  static const Pattern x;
  static const Pattern flipped("Transpose", {Pattern("Reshape", {x})});
  static const Pattern formula("Reshape", {flipped});
  const Match match(formula, root, uses);
  if (!match || root.rank() < 2 || match[flipped].rank() < 2) return {};
  const auto swap_of_last = [](Value value) {
    Ints perm = axis_range(0, value.rank());
    std::iter_swap(perm.end() - 1, perm.end() - 2);
    return perm;
  };
  const Value matrices = match[flipped];
  if (matrices.node().attr<Ints>("perm") != swap_of_last(matrices) ||
      matrices.dim(-1) != root.dim(-1) || matrices.dim(-2) != root.dim(-2) ||
      match[x].shape() != permuted(root.shape(), swap_of_last(root))) {
    return {};
  }
  match.absorb();
  return transpose(match[x], swap_of_last(root));
}

// reshape(matmul(reshape(x), w) + bias) = matmul(x, w) + bias, where the reshapes only join and
// part the rows. What follows can then be the matmul's epilogue.
Value unflatten_matmul(Value root, const Uses& uses) {
  static const Pattern rows([](Value value) { return value.is("Reshape"); });
  static const Pattern w([](Value value) { return value.rank() == 2; });
  static const Pattern bias([](Value value) { return value.rank() == 1; });
  static const Pattern matmul("MatMul", {rows, w});
  static const Pattern plain_formula("Reshape", {matmul});
  static const Pattern biased_formula("Reshape", {matmul + bias});
  const Match plain(plain_formula, root, uses);
  const Match match = plain ? plain : Match(biased_formula, root, uses);
  if (!match || root.rank() < 2 || match[matmul].node().attr<bool>("transpose_a") ||
      match[matmul].dim(-1) != root.dim(-1) || root.dim(-1).lower_bound() < 1 ||
      root.node().inputs[0].shape() != match[matmul].shape()) {
    return {};
  }
  match.absorb();
  Shape shape = root.shape();
  shape.back() = match[rows].dim(-1);
  const Value y = rebuild(match[matmul], {reshape(match[rows], shape), match[w]});
  return plain ? y : y + match[bias];
}

}  // namespace

// max(x, 0) = Relu(x)
Rule relu_rule() {
  const Pattern x;
  return activation_rule("Relu", x, {Pattern("Max", {x, 0})});
}

Rules composite_rules() {
  return {gelu_rule(),
          gelu_tanh_rule(),
          relu_rule(),
          clip_rule(),
          layer_norm_rule(),
          join_layer_norm_affine,
          join_batched_transpose,
          unflatten_matmul};
}

}  // namespace tenon
