// Scaled dot-product attention.
#include "core/ops/attention.h"

#include <algorithm>

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/op_def.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

// Between the order that the attribute `flag` states and [batch..., heads, length, size].
Ints order_of(const Attrs& attrs, const char* flag, int64_t rank) {
  return attrs.get<bool>(flag) ? axis_range(0, rank) : swap_of_heads(rank);
}

// `scores` once the mask has been added, which must not make them larger.
Shape masked_shape(const Shape& scores, Value mask) {
  const auto fits = [&](const Dim& own, const Dim& wanted) {
    return wanted != 1 || mask.graph().assume_equal(own, 1);
  };
  if (!std::ranges::equal(with_rank(mask.shape(), std::ssize(scores)), scores, fits)) {
    invalid("expected a mask that broadcasts to ", to_string(scores), ", got ",
            to_string(mask.shape()));
  }
  return broadcast_shapes(mask.graph(), scores, mask.shape());
}

// Whether the mask says which scores to keep, and is not added to them.
bool selects(const Attrs& attrs) { return attrs.find("fill") != nullptr; }

Types infer_attention(const Node& node) {
  Graph& graph = *node.graph;
  Values floats = node.inputs;
  if (selects(node.attrs)) {
    if (floats[3].dtype() != DType::bool_)
      invalid("expected a mask of bool, got ", to_string(floats[3].type()));
    floats.pop_back();
  }
  const DType dtype = expect_dtype(floats, Domain::kFloats);
  expect_rank_at_least(node.inputs[0], 3);
  const int64_t rank = node.inputs[0].rank();
  const auto heads_first = [&](int input, const char* flag) {
    const Value x = node.inputs[input];
    if (x.rank() != rank)
      invalid("expected operands of rank ", rank, ", got ", to_string(x.type()));
    return permuted(x.shape(), order_of(node.attrs, flag, rank));
  };
  const Shape q = heads_first(0, "q_heads_first");
  const Shape k = heads_first(1, "k_heads_first");
  const Shape v = heads_first(2, "v_heads_first");
  const int64_t length = rank - 2;
  const int64_t size = rank - 1;
  const auto expect_equal = [&](const char* what, const Dim& a, const Dim& b) {
    if (graph.assume_equal(a, b)) return;
    invalid("the ", what, " differ among the queries ", to_string(node.inputs[0].shape()),
            ", keys ", to_string(node.inputs[1].shape()), " and values ",
            to_string(node.inputs[2].shape()));
  };
  for (int64_t axis = 0; axis < length; ++axis) {
    expect_equal("batches or heads", q[axis], k[axis]);
    expect_equal("batches or heads", q[axis], v[axis]);
  }
  expect_equal("sizes of a head", q[size], k[size]);
  expect_equal("lengths", k[length], v[length]);

  // Of dimensions that are assumed equal, this carries on with those that the decomposition does.
  const auto heads = [&](const Shape& a, const Shape& b) {
    return broadcast_shapes(graph, subshape(a, 0, length), subshape(b, 0, length));
  };
  Shape scores = concatenated(heads(q, k), {q[length], k[length]});
  if (node.inputs[3]) scores = masked_shape(scores, node.inputs[3]);
  const Shape result = concatenated(heads(scores, v), {scores[length], v[size]});
  return {{dtype, permuted(result, order_of(node.attrs, "result_heads_first", rank))}};
}

// Each element of the queries and of the result meets every key, masked or not.
Dim attention_multiply_adds(const Node& node) {
  const Dim& keys = node.inputs[1].dim(node.attr<bool>("k_heads_first") ? -2 : -3);
  return (product(node.inputs[0].shape()) + product(node.types[0].shape)) * keys;
}

Values attention(const Values& in, const Attrs& attrs) {
  const int64_t rank = in[0].rank();
  const auto ordered = [&](Value x, const char* flag) {
    return transpose(x, order_of(attrs, flag, rank));
  };
  const auto scaled = [&](Value x, const char* name) {
    const double scale = attrs.get<double>(name);
    return scale == 1 ? x : x * scale;
  };
  const Value q = ordered(scaled(in[0], "q_scale"), "q_heads_first");
  const Value k = ordered(scaled(in[1], "k_scale"), "k_heads_first");
  Value scores = scaled(emit("MatMul", {q, k}, {{"transpose_b", true}}), "scale");
  if (selects(attrs)) {
    scores = select(in[3], scores, scalar_like(scores, attrs.get<double>("fill")));
  } else if (in[3]) {
    scores = scores + in[3];
  }
  Value weights = emit("Softmax", {scores}, {{"axis", rank - 1}});
  if (selects(attrs) && attrs.get<bool>("zeroes_masked"))
    weights = select(in[3], weights, scalar_like(weights, 0));
  const Value v = ordered(in[2], "v_heads_first");
  return {ordered(emit("MatMul", {weights, v}), "result_heads_first")};
}

// A query's weights are all NaN or none is. Zeros in their place would give 0 * v, summed over the
// keys. That is NaN just where the values alone make a result NaN, so it can replace every NaN.
Values safe_attention(const Values& in, const Attrs& attrs) {
  const Value y = emit("Attention", in, attrs);
  const int64_t rank = y.rank();
  const Value v = transpose(in[2], order_of(attrs, "v_heads_first", rank));
  const Value unweighted = reduce(v * 0, "sum", {rank - 2});
  const Shape shape = permuted(unweighted.shape(), order_of(attrs, "result_heads_first", rank));
  return {select(equal(y, y), y, reshape(unweighted, shape))};
}

// The mask for the rows that `grouped_rows` makes of `q`.
Value grouped_mask(Value mask, Value q, const Dim& groups) {
  if (mask.rank() > 4) invalid("expected a mask of rank 4 at most, got ", to_string(mask.type()));
  const Shape own = with_rank(mask.shape(), 4);
  const bool is_per_head = own[1] != 1;
  if (!is_per_head && own[2] == 1) return mask;
  const Dim heads = is_per_head ? q.dim(1) : floor_div(q.dim(1), groups);
  const Value whole = broadcast(reshape(mask, own), {own[0], heads, q.dim(2), own[3]});
  return reshape(
      whole, {own[0], is_per_head ? groups : 1, floor_div(q.dim(1), groups) * q.dim(2), own[3]});
}

}  // namespace

Value grouped_rows(Value x, Value shared) {
  const Dim& groups = shared.dim(1);
  if (groups == x.dim(1)) return x;
  Graph& graph = x.graph();
  if (!graph.assume_at_most(1, groups) ||
      !graph.assume_equal(floor_div(x.dim(1), groups) * groups, x.dim(1))) {
    invalid("the heads of ", to_string(x.shape()), " are no multiple of those of ",
            to_string(shared.shape()));
  }
  return reshape(x, {x.dim(0), groups, floor_div(x.dim(1), groups) * x.dim(2), x.dim(3)});
}

Value grouped_attention(std::string_view op, const Values& inputs, const Attrs& attrs) {
  const Value q = inputs[0];
  const Value k = inputs[1];
  const Value rows = grouped_rows(q, k);
  if (rows == q) return emit(op, inputs, attrs);
  const Value mask = inputs[3] ? grouped_mask(inputs[3], q, k.dim(1)) : Value();
  const Value y = emit(op, {rows, k, inputs[2], mask}, attrs);
  return reshape(y, {y.dim(0), q.dim(1), q.dim(2), y.dim(3)});
}

Ints swap_of_heads(int64_t rank) {
  Ints perm = axis_range(0, rank);
  std::swap(perm[rank - 3], perm[rank - 2]);
  return perm;
}

std::vector<OpDef> attention_ops() {
  // Exporters scale the operands so that their product does not overflow, so the three scales
  // cannot be joined into one.
  const OpDef plain = {.name = "Attention",
                       .num_inputs = 4,
                       .num_optional = 1,
                       .attrs = {{"scale", 1.0},
                                 {"q_scale", 1.0},
                                 {"k_scale", 1.0},
                                 {"q_heads_first", true},
                                 {"k_heads_first", true},
                                 {"v_heads_first", true},
                                 {"result_heads_first", true}},
                       .infer = infer_attention,
                       .decompose = attention,
                       .multiply_adds = attention_multiply_adds};
  OpDef safe = plain;
  safe.name = "SafeAttention";
  safe.decompose = safe_attention;
  OpDef masked = plain;
  masked.name = "MaskedAttention";
  masked.num_optional = 0;
  masked.attrs.insert(masked.attrs.end(), {required<double>("fill"), {"zeroes_masked", false}});
  return {plain, safe, masked};
}

}  // namespace tenon
