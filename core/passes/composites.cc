// Composites that exporters write out as formulas.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/ops/ops.h"
#include "core/passes/matrices.h"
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

// x * (1 + erf(x / sqrt(2))) / 2 = x * erfc(-x / sqrt(2)) / 2 = Gelu(x)
Rule gelu_rule() {
  const Pattern x;
  const Pattern negated("Neg", {x});
  const double root = std::numbers::sqrt2;
  std::vector<Pattern> gates;
  for (const Pattern& scaled : {x / root, x * std::sqrt(0.5)})
    gates.push_back(Pattern("Erf", {scaled}) + 1);
  for (const Pattern& scaled :
       {negated / root, negated * std::sqrt(0.5), x / -root, x * -std::sqrt(0.5)})
    gates.push_back(Pattern("Erfc", {scaled}));
  return activation_rule("Gelu", x, gated(x, gates));
}

// x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2 = GeluTanh(x)
Rule gelu_tanh_rule() {
  const Pattern x;
  const Pattern inner = (x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi);
  return activation_rule("GeluTanh", x, gated(x, {Pattern("Tanh", {inner}) + 1}));
}

// x * sigmoid(x) = Swish(x)
Rule swish_rule() {
  const Pattern x;
  return activation_rule("Swish", x, {x * Pattern("Sigmoid", {x})});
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

// reshape(transpose(reshape(x))) = transpose(x), where the reshapes only join and part the batches
// of the matrices that are transposed
Value join_batched_transpose(Value root, const Uses& uses) {
  static const Pattern x;
  static const Pattern flipped("Transpose", {Pattern("Reshape", {x})});
  static const Pattern formula("Reshape", {flipped});
  const Match match(formula, root, uses);
  if (!match || root.rank() < 2 || match[flipped].rank() < 2) return {};
  const Ints swap = swap_of_last_axes(root.rank());
  const Value matrices = match[flipped];
  if (matrices.node().attr<Ints>("perm") != swap_of_last_axes(matrices.rank()) ||
      matrices.dim(-1) != root.dim(-1) || matrices.dim(-2) != root.dim(-2) ||
      match[x].shape() != permuted(root.shape(), swap)) {
    return {};
  }
  match.absorb();
  return transpose(match[x], swap);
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

// reshape(matmul(x, w)) + bias = reshape(matmul(x, w) + bias), where the bias covers the axes into
// which the reshape parts the columns
Value hoist_bias(Value root, const Uses& uses) {
  static const Pattern matmul([](Value value) { return value.is("MatMul"); });
  static const Pattern parted("Reshape", {matmul});
  static const Pattern bias = any_constant();
  static const Pattern formula = parted + bias;
  const Match match(formula, root, uses);
  if (!match || uses(match[matmul]) > 1 || match[parted].type() != root.type()) return {};
  const Shape own = with_rank(match[bias].shape(), root.rank());
  const int64_t first =
      std::ranges::find_if(own, [](const Dim& dim) { return dim != 1; }) - own.begin();
  const Dim& columns = match[matmul].dim(-1);
  if (product(own) != columns ||
      subshape(own, first, root.rank()) != subshape(root.shape(), first, root.rank()))
    return {};
  return reshape(match[matmul] + reshape(match[bias], {columns}), root.shape());
}

}  // namespace

// max(x, 0) = Relu(x)
Rule relu_rule() {
  const Pattern x;
  return activation_rule("Relu", x, {Pattern("Max", {x, 0})});
}

Rules composite_rules() {
  return {gelu_rule(), gelu_tanh_rule(),       swish_rule(),     relu_rule(),
          clip_rule(), join_batched_transpose, unflatten_matmul, hoist_bias};
}

}  // namespace tenon
