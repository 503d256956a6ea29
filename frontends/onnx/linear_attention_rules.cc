// The layers that carry a state of fixed size from token to token.
#include "frontends/onnx/heads.h"
#include "frontends/onnx/scan.h"

namespace tenon::onnx {
namespace {

Values import_causal_conv(OnnxNode& node) {
  const Value x = node.input(0);
  const Value w = node.input(1);
  expect_rank(x, "an input", 3);
  expect_rank(w, "weights", 3);
  expect_shape(w, "weights", {x.dim(1), 1, w.dim(2)});
  const std::string activation = node.text("activation", "none");
  if (activation != "none" && activation != "silu" && activation != "swish")
    invalid("unknown activation '", activation, "'");
  const Shape remembered = {x.dim(0), x.dim(1), w.dim(2) - 1};
  Value past = node.optional_input(3);
  if (!past) past = broadcast(scalar_like(x, 0), remembered);
  expect_shape(past, "a past_state", remembered);
  const Value bias = node.optional_input(2);
  if (bias) expect_shape(bias, "a bias", {w.dim(0)});
  if (!node.graph().assume_at_most(1, x.dim(2))) return {x, past};

  const Value all = emit("Concat", {past, x}, {{"axis", int64_t{2}}});
  Value y = emit("Conv", {widened(all), widened(w)},
                 {{"groups", node.graph().fixed({w.dim(0)})[0]},
                  {"strides", Ints{1}},
                  {"dilations", Ints{1}},
                  {"low", Shape{0}},
                  {"high", Shape{0}},
                  {"channels_last", false}});
  if (bias) y = y + reshape(widened(bias), {w.dim(0), 1});
  if (activation != "none") y = y * emit("Sigmoid", {y});
  return {cast(y, x.dtype()), slice_axis(all, 2, x.dim(2), remembered[2])};
}

// One token. The state is [batch, heads, key size, value size], the queries are [batch, heads,
// queries of each, key size], and the other operands are rows or columns of the state.
Body linear_attention_step(bool is_gated, bool is_delta) {
  return [is_gated, is_delta](Graph& /*graph*/, const Values& in) -> Values {
    const Value q = in[1];
    const Value k = in[2];
    Value v = in[3];
    Value state = is_gated ? in[0] * in[4] : in[0];
    if (is_delta) v = in.back() * (v - emit("MatMul", {k, state}, {{"transpose_a", true}}));
    state = state + k * v;
    return {state, emit("MatMul", {q, state})};
  };
}

// An input that the update rule needs or else forbids, as [batch, length, any].
Value gate_of(OnnxNode& node, size_t index, const char* what, bool is_needed) {
  const Value gate = node.optional_input(index);
  if (is_needed != static_cast<bool>(gate))
    invalid("this update_rule ", is_needed ? "needs" : "takes no", " ", what);
  if (!gate) return gate;
  expect_rank(gate, what, 3);
  expect_dtype({node.input(0), gate}, Domain::kFloats);
  expect_shape(gate, what, {node.input(0).dim(0), node.input(0).dim(1), gate.dim(-1)});
  return widened(gate);
}

Values import_linear_attention(OnnxNode& node) {
  Graph& graph = node.graph();
  const std::string rule = node.text("update_rule", "gated_delta");
  const bool is_gated = rule == "gated" || rule == "gated_delta";
  const bool is_delta = rule == "delta" || rule == "gated_delta";
  if (!is_gated && !is_delta && rule != "linear") invalid("unknown update_rule '", rule, "'");
  node.ignore("chunk_size");
  const int64_t q_heads = count_of_heads(node, "q_num_heads");
  const int64_t heads = count_of_heads(node, "kv_num_heads");
  if (q_heads % heads != 0) invalid("q_num_heads is no multiple of kv_num_heads");
  const DType dtype = expect_dtype({node.input(0), node.input(1), node.input(2)}, Domain::kFloats);
  const Value q = split_heads(node.input(0), q_heads);
  const Dim& batch = q.dim(0);
  const Dim& length = q.dim(2);
  const Dim& key_size = q.dim(3);
  const Dim value_size = split_heads(node.input(2), heads).dim(3);
  expect_shape(node.input(1), "keys", {batch, length, heads * key_size});
  expect_shape(node.input(2), "values", {batch, length, heads * value_size});

  const Shape remembered = {batch, heads, key_size, value_size};
  Value past = node.optional_input(3);
  if (!past) past = broadcast(scalar_like(q, 0), remembered);
  expect_dtype({past}, Domain::kFloats);
  expect_shape(past, "a past_state", remembered);
  const TensorType work = {widened(q).dtype(), {batch, heads, q_heads / heads, value_size}};
  Scan scan{.states = {cast(past, work.dtype)},
            .body = linear_attention_step(is_gated, is_delta),
            .stacked = {Guess(work)}};
  const auto add_input = [&](Value x, const Shape& of_token) {
    scan.inputs.push_back({reshape(widened(x), concatenated({batch, length}, of_token)), 1});
  };
  add_input(node.input(0), {heads, q_heads / heads, key_size});
  add_input(node.input(1), {heads, key_size, 1});
  add_input(node.input(2), {heads, 1, value_size});
  if (const Value decay = gate_of(node, 4, "decay", is_gated)) {
    const bool is_per_head = graph.fixed({decay.dim(2)})[0] == heads;
    if (!is_per_head) expect_shape(decay, "decay", node.input(1).shape());
    add_input(exp(decay), {heads, is_per_head ? Dim(1) : key_size, 1});
  }
  if (const Value beta = gate_of(node, 5, "beta", is_delta)) {
    if (graph.fixed({beta.dim(2)})[0] != 1) expect_shape(beta, "beta", {batch, length, heads});
    add_input(beta, {beta.dim(2), 1, 1});
  }

  const Values results = add_scan(graph, scan, node.key());
  const Value y = reshape(results[1], {length, batch, q_heads * value_size});
  return {cast(transpose(y, {1, 0, 2}) * scale_unless_zero(node, q), dtype),
          cast(results[0], past.dtype())};
}

}  // namespace

RuleTable linear_attention_rules() {
  return {
      {"CausalConvWithState", import_causal_conv},
      {"LinearAttention", import_linear_attention},
  };
}

}  // namespace tenon::onnx
