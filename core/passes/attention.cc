// Attention, as exporters write it out. Nearly every part is optional, so the rule walks back from
// the last matmul instead of listing patterns.
#include "core/ops/attention.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/ops/op_def.h"
#include "core/ops/ops.h"
#include "core/passes/matrices.h"
#include "core/passes/passes.h"
#include "core/passes/pattern.h"

namespace tenon {
namespace {

constexpr std::array kOrderFlags = {"q_heads_first", "k_heads_first", "v_heads_first"};

bool is_attention(Value value) {
  return value.is("Attention") || value.is("SafeAttention") || value.is("MaskedAttention");
}

struct Scaled {
  Value operand;
  double scale = 1;
};

// Whether multiplying by the reciprocal is as good as dividing. A narrow type would round it too
// coarsely, unless it is exact.
bool has_reciprocal(double divisor, DType dtype) {
  if (info(dtype).bits >= 32) return std::isnormal(static_cast<float>(1 / divisor));
  int exponent = 0;
  const bool is_power_of_two = std::abs(std::frexp(divisor, &exponent)) == 0.5;
  constexpr int kLargestHalfExponent = 14;
  return info(dtype).bits == 16 && is_power_of_two && std::abs(exponent) <= kLargestHalfExponent;
}

// x * number, number * x or x / number, where the number does not add axes to x
std::optional<Scaled> as_scaled(Value value) {
  if (!value.is("Mul") && !value.is("Div")) return std::nullopt;
  for (const int side : {0, 1}) {
    const Value operand = value.node().inputs[side];
    const std::optional<double> number = scalar_literal(value.node().inputs[1 - side]);
    if (!number || !std::isfinite(*number) || operand.type() != value.type()) continue;
    if (value.is("Mul")) return Scaled{operand, *number};
    if (side == 0 && has_reciprocal(*number, value.dtype())) return Scaled{operand, 1 / *number};
  }
  return std::nullopt;
}

// The same, or a reshape of it.
std::optional<Scaled> as_scaled_view(Value value, const Uses& uses) {
  if (!value.is("Reshape")) return as_scaled(value);
  const Value viewed = value.node().inputs[0];
  const std::optional<Scaled> scaled = uses(viewed) > 1 ? std::nullopt : as_scaled(viewed);
  if (!scaled) return std::nullopt;
  return Scaled{reshape(scaled->operand, value.shape()), scaled->scale};
}

// An operand of a matmul, traced back: transpose(source * scale, perm) has the axes
// [batch..., heads, length, size].
struct Operand {
  bool is_heads_first() const { return perm != swap_of_heads(source.rank()); }
  // Any order but the two that the op takes still needs its transpose.
  Value input() const { return is_heads_first() ? transpose(source, perm) : source; }

  Value source;
  Ints perm;
  double scale = 1;
};

// `is_flipped` says that `value` has its size before its length. Gives nothing if undoing that
// would take one transpose more than the graph has now.
std::optional<Operand> trace_operand(Value value, bool is_flipped, bool may_scale, const Uses& uses,
                                     Values& absorbed) {
  Operand operand{value,
                  is_flipped ? swap_of_last_axes(value.rank()) : axis_range(0, value.rank())};
  bool is_shared = false;
  bool frees_a_transpose = false;
  while (true) {
    const Value step = operand.source;
    is_shared = is_shared || uses(step) > 1;
    // A constant is scaled once, in the prologue.
    const bool takes_scale = may_scale && !is_shared && !step.is_constant();
    if (step.is("Transpose")) {
      operand.source = step.node().inputs[0];
      operand.perm = permuted(step.node().attr<Ints>("perm"), operand.perm);
      frees_a_transpose = frees_a_transpose || !is_shared;
    } else if (const auto scaled = takes_scale ? as_scaled_view(step, uses) : std::nullopt) {
      operand.source = scaled->operand;
      operand.scale = scaled->scale;
      may_scale = false;
    } else {
      break;
    }
    if (!is_shared) absorbed.push_back(step);
  }
  if (is_flipped && !frees_a_transpose && !std::ranges::is_sorted(operand.perm))
    return std::nullopt;
  return operand;
}

// Whether broadcasting makes none of the first `axes` axes of `from` larger.
bool keeps_size(const Shape& from, const Shape& to, int64_t axes) {
  const auto keeps = [](const Dim& a, const Dim& b) { return a != 1 || b == 1; };
  return from.size() == to.size() &&
         std::equal(from.begin(), from.begin() + axes, to.begin(), keeps);
}

bool broadcasts_batches(Value matmul) {
  return !std::ranges::all_of(matmul.node().inputs, [&](Value input) {
    return keeps_size(input.shape(), matmul.shape(), matmul.rank() - 2);
  });
}

// matmul(softmax(scores + mask), v), where `mask` may be absent. `absorbed` has the nodes that come
// after `scores`.
Value try_attention(const char* op, Value root, Value scores, Value mask, const Uses& uses,
                    Values absorbed, const Attrs& own = {}) {
  const Scaled scaled = as_scaled(scores).value_or(Scaled{scores});
  const Value product = scaled.operand;
  if (!product.is("MatMul") || uses(scores) > 1 || uses(product) > 1 || product.is_constant() ||
      broadcasts_batches(product)) {
    return {};
  }
  absorbed.insert(absorbed.end(), {product, scores});
  const Node& first = product.node();
  const Node& last = root.node();
  const auto q =
      trace_operand(first.inputs[0], first.attr<bool>("transpose_a"), true, uses, absorbed);
  const auto k =
      trace_operand(first.inputs[1], !first.attr<bool>("transpose_b"), true, uses, absorbed);
  const auto v =
      trace_operand(last.inputs[1], last.attr<bool>("transpose_b"), false, uses, absorbed);
  if (!q || !k || !v) return {};
  std::ranges::sort(absorbed, {}, &Value::id);
  inherit_sources(absorbed);
  return emit(op, {q->input(), k->input(), v->input(), mask},
              own.with({{"scale", scaled.scale},
                        {"q_scale", q->scale},
                        {"k_scale", k->scale},
                        {"q_heads_first", q->is_heads_first()},
                        {"k_heads_first", k->is_heads_first()},
                        {"v_heads_first", v->is_heads_first()}}));
}

// The w of select(isnan(w), 0, w), which is how PyTorch keeps a fully masked row from being NaN.
Value before_zeroing_nan(Value weights, const Uses& uses) {
  static const Pattern w;
  static const Pattern formula("Select", {Pattern("Not", {Pattern("Equal", {w, w})}), 0, w});
  const Match match(formula, weights, uses);
  // The formula itself reads it three times.
  return match && match[w].type() == weights.type() && uses(match[w]) <= 3 ? match[w] : Value();
}

// The same condition, but not spread over axes along which it does not change.
Value without_broadcasts(Value condition, int depth = 0) {
  constexpr int kMaxDepth = 4;
  if (condition.is("Broadcast")) return condition.node().inputs[0];
  if (!condition.is("And") || depth == kMaxDepth) return condition;
  const Value a = without_broadcasts(condition.node().inputs[0], depth + 1);
  const Value b = without_broadcasts(condition.node().inputs[1], depth + 1);
  if (scalar_literal(a) == 1.0) return b;
  if (scalar_literal(b) == 1.0) return a;
  return Values{a, b} == condition.node().inputs ? condition : emit("And", {a, b});
}

// matmul(softmax(select(keep, scores, fill)), v) = MaskedAttention(q, k, v, keep), also where the
// weights are select(keep, softmax(...), 0)
Value recognise_masked_attention(Value root, const Uses& uses) {
  static const Pattern keep;
  static const Pattern scores;
  static const Pattern fill = any_number();
  static const Pattern logits("Select", {keep, scores, fill});
  static const Pattern weights("Softmax", {logits});
  static const Pattern plain_formula("MatMul", {weights, Pattern()});
  static const Pattern zeroed_formula("MatMul", {Pattern("Select", {keep, weights, 0}), Pattern()});
  const Match plain(plain_formula, root, uses);
  const Match match = plain ? plain : Match(zeroed_formula, root, uses);
  if (!match || root.rank() < 3 || root.node().attr<bool>("transpose_a") ||
      broadcasts_batches(root) || match[weights].node().attr<int64_t>("axis") != root.rank() - 1 ||
      !keeps_size(match[scores].shape(), root.node().inputs[0].shape(), root.rank())) {
    return {};
  }
  return try_attention("MaskedAttention", root, match[scores], without_broadcasts(match[keep]),
                       uses, {match[logits], match[weights], root.node().inputs[0]},
                       {{"fill", *scalar_literal(match[fill])}, {"zeroes_masked", !plain}});
}

// transpose(matmul(a, b)) = matmul(transpose(b), transpose(a)), as where an einsum names the keys
// before the queries. Weights stay on their side, where a kernel packs them.
Value swap_product(Value root, const Uses& uses) {
  if (!root.is("Transpose")) return {};
  const Value product = root.node().inputs[0];
  if (!product.is("MatMul") || uses(product) > 1) return {};
  const Node& node = product.node();
  if (root.node().attr<Ints>("perm") != swap_of_last_axes(root.rank()) ||
      std::ranges::any_of(node.inputs, &Value::is_constant))
    return {};
  inherit_sources({product});
  return rebuild(product, {node.inputs[1], node.inputs[0]},
                 {{"transpose_a", !node.attr<bool>("transpose_b")},
                  {"transpose_b", !node.attr<bool>("transpose_a")}});
}

// matmul(softmax(matmul(q * a, transpose(k * b)) * c + mask), v) = Attention(q, k, v, mask)
Value recognise_attention(Value root, const Uses& uses) {
  if (!root.is("MatMul") || root.rank() < 3 || root.node().attr<bool>("transpose_a")) return {};
  const Value applied = root.node().inputs[0];
  const Value unsafe = before_zeroing_nan(applied, uses);
  const Value weights = unsafe ? unsafe : applied;
  const char* op = unsafe ? "SafeAttention" : "Attention";
  if (!weights.is("Softmax") || uses(applied) > 1 || broadcasts_batches(root) ||
      weights.node().attr<int64_t>("axis") != root.rank() - 1) {
    return {};
  }
  const Value logits = weights.node().inputs[0];
  if (!logits.is("Add")) return try_attention(op, root, logits, {}, uses, {weights, applied});
  if (uses(logits) > 1) return {};
  for (const int side : {0, 1}) {
    const Value scores = logits.node().inputs[side];
    const Value mask = logits.node().inputs[1 - side];
    if (!keeps_size(scores.shape(), logits.shape(), logits.rank())) continue;
    if (const Value fused = try_attention(op, root, scores, mask, uses, {logits, weights, applied}))
      return fused;
  }
  return {};
}

// transpose(Attention(...)) = Attention(...) in the other order, where heads and length swap
Value absorb_result_transpose(Value root, const Uses& uses) {
  if (!root.is("Transpose")) return {};
  const Value result = root.node().inputs[0];
  if (!is_attention(result) || uses(result) > 1 ||
      root.node().attr<Ints>("perm") != swap_of_heads(root.rank())) {
    return {};
  }
  inherit_sources({result});
  return rebuild(result, result.node().inputs,
                 {{"result_heads_first", !result.node().attr<bool>("result_heads_first")}});
}

// Attention(transpose(x), ...) = Attention(x, ...) in the other order
Value absorb_operand_transpose(Value root, const Uses& /*uses*/) {
  if (!is_attention(root)) return {};
  Values inputs = root.node().inputs;
  for (size_t i = 0; i < kOrderFlags.size(); ++i) {
    const Node& operand = inputs[i].node();
    if (!inputs[i].is("Transpose") || operand.attr<Ints>("perm") != swap_of_heads(root.rank()))
      continue;
    inputs[i] = operand.inputs[0];
    return rebuild(root, inputs, {{kOrderFlags[i], !root.node().attr<bool>(kOrderFlags[i])}});
  }
  return {};
}

// The [batch, groups, length, size] of which `x` has each head several times running.
Value before_repeating_heads(Value x) {
  if (!x.is("Reshape") || !x.node().inputs[0].is("Broadcast")) return {};
  const Value repeated = x.node().inputs[0];
  const Value single = repeated.node().inputs[0];
  if (repeated.rank() != 5) return {};
  const Shape& all = repeated.shape();
  if (single.shape() != Shape{all[0], all[1], 1, all[3], all[4]} || all[1].lower_bound() < 1 ||
      x.shape() != Shape{all[0], all[1] * all[2], all[3], all[4]}) {
    return {};
  }
  return reshape(single, without_axes(all, {2}));
}

// Attention(q, repeat(k), repeat(v)) = Attention(the rows of each group of q's heads, k, v)
Value share_grouped_heads(Value root, const Uses& /*uses*/) {
  const Node& node = root.node();
  if (!is_attention(root) || !node.attr<bool>("k_heads_first") || !node.attr<bool>("v_heads_first"))
    return {};
  const Value k = before_repeating_heads(node.inputs[1]);
  const Value v = k ? before_repeating_heads(node.inputs[2]) : Value();
  if (!v || k.dim(1) != v.dim(1)) return {};
  const auto ordered = [&](Value x, const char* flag) {
    return node.attr<bool>(flag) ? x : transpose(x, swap_of_heads(4));
  };
  const Value y = grouped_attention(
      node.op->name, {ordered(node.inputs[0], "q_heads_first"), k, v, node.inputs[3]},
      node.attrs.with({{"q_heads_first", true}, {"result_heads_first", true}}));
  return ordered(y, "result_heads_first");
}

}  // namespace

Rules attention_rules() {
  return {recognise_attention,     recognise_masked_attention, swap_product,
          absorb_result_transpose, absorb_operand_transpose,   share_grouped_heads};
}

}  // namespace tenon
