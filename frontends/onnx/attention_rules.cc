// ONNX's own ops for transformers: attention, rotary embeddings and writes to a cache.
#include <cmath>

#include "frontends/onnx/heads.h"
#include "frontends/onnx/tensor_proto.h"

namespace tenon::onnx {
namespace {

// An operand of rank 3 has its heads side by side, and one of rank 4 has an axis for them.
Value with_heads(OnnxNode& node, Value x, const std::string& attribute) {
  if (x.rank() == 3) return split_heads(x, count_of_heads(node, attribute));
  expect_rank(x, "an operand of rank 3 or", 4);
  const int64_t heads = node.integer(attribute, 0);
  if (heads != 0 && !node.graph().assume_equal(x.dim(1), heads))
    invalid(attribute, " is ", heads, ", but the operand is ", to_string(x.shape()));
  return x;
}

DType softmax_precision(OnnxNode& node, DType otherwise) {
  const std::optional<int64_t> given = node.find<int64_t>("softmax_precision");
  const DType dtype = given ? to_dtype(*given) : otherwise;
  if (!is_floating(dtype)) invalid("softmax_precision must be a float type, not ", name(dtype));
  return dtype;
}

// The input `attn_mask` as a term of the scores. Keys beyond its end are masked.
Value additive_mask(Value mask, Value k) {
  if (!mask) return {};
  const Value never = scalar_like(k, -INFINITY);
  mask =
      mask.dtype() == DType::bool_ ? select(mask, scalar_like(k, 0), never) : cast(mask, k.dtype());
  if (mask.rank() == 0) return reshape(mask, {1});
  if (!k.graph().assume_at_most(mask.dim(-1), k.dim(2)))
    invalid("the mask ", to_string(mask.shape()), " is longer than the keys ",
            to_string(k.shape()));
  Shape missing(mask.rank(), 0);
  missing.back() = k.dim(2) - mask.dim(-1);
  return pad(mask, never, Shape(mask.rank(), 0), missing);
}

Values import_attention(OnnxNode& node) {
  const Value q = with_heads(node, node.input(0), "q_num_heads");
  const Value past_k = node.optional_input(4);
  const Value past_v = node.optional_input(5);
  if (!past_k != !past_v) invalid("past_key and past_value must be given together");
  const Value k = appended(past_k, with_heads(node, node.input(1), "kv_num_heads"));
  const Value present_v = appended(past_v, with_heads(node, node.input(2), "kv_num_heads"));
  expect_dtype({present_v}, Domain::kFloats);
  const Value v = cast(present_v, expect_dtype({q, k}, Domain::kFloats));

  const Value never = scalar_like(q, -INFINITY);
  Value mask = additive_mask(node.optional_input(3), k);
  if (const Value lengths = node.opset() >= 24 ? node.optional_input(6) : Value()) {
    if (past_k) invalid("nonpad_kv_seqlen cannot be used with past_key");
    const Value ends = for_each_batch(lengths, "nonpad_kv_seqlen", q.dim(0));
    mask = hide(mask, emit("LessEqual", {ends, positions(node.graph(), k.dim(2), 3)}), never);
  }
  const bool may_hide_all = static_cast<bool>(mask);
  if (node.flag("is_causal")) mask = hide(mask, is_future(q, k, past_k ? past_k.dim(2) : 0), never);
  // A query that may see no key gives zeros, where the formula gives NaN.
  const auto zero_if_blind = [&](Value x) {
    if (!may_hide_all) return x;
    return select(equal(reduce(mask, "max", {mask.rank() - 1}), never), scalar_like(x, 0), x);
  };

  const std::optional<double> given_scale = node.find<double>("scale");
  const double scale = given_scale ? *given_scale : default_scale(q);
  const double cap = node.real("softcap", 0);
  const DType precision = softmax_precision(node, q.dtype());
  const int64_t shown = node.integer("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3) invalid("unknown qk_matmul_output_mode ", shown);
  const auto finished = [&](Value y) { return node.input(0).rank() == 3 ? join_heads(y) : y; };
  // The core's softmax computes narrow types in float32 anyway.
  const bool is_usual_precision = precision == q.dtype() || precision == widened(never).dtype();
  if (cap <= 0 && is_usual_precision && !node.wants_output(3))
    return {finished(zero_if_blind(attend(q, k, v, mask, scale))), k, present_v};

  Values stages = {scores_of(q, k, scale)};
  stages.push_back(soft_capped(stages.back(), cap));
  stages.push_back(masked(stages.back(), mask));
  stages.push_back(zero_if_blind(cast(softmax(cast(stages.back(), precision)), q.dtype())));
  return {finished(mixed(stages.back(), v)), k, present_v, stages[shown]};
}

Value import_flex_attention(OnnxNode& node) {
  const Value q = node.input(0);
  const Value k = node.input(1);
  const Value v = node.input(2);
  for (const Value x : {q, k, v}) expect_rank(x, "an operand", 4);
  expect_dtype({q, k, v}, Domain::kFloats);
  const std::optional<double> given_scale = node.find<double>("scale");
  const double scale = given_scale ? *given_scale : default_scale(q);
  const DType precision = softmax_precision(node, widened(q).dtype());
  const auto modified = [&](const std::string& attribute, Value x) {
    if (!node.has_attribute(attribute)) return x;
    const Values results = node.inline_graph(attribute, {x});
    expect_length(attribute, std::ssize(results), 1);
    expect_dtype({x, results[0]}, Domain::kFloats);
    expect_shape(results[0], "a result", x.shape());
    return results[0];
  };
  if (!node.has_attribute("score_mod") && !node.has_attribute("prob_mod") && precision == q.dtype())
    return attend(q, k, v, {}, scale);
  const Value scores =
      modified("score_mod", cast(scores_of(widened(q), widened(k), scale), precision));
  return cast(mixed(modified("prob_mod", softmax(scores)), cast(v, precision)), q.dtype());
}

Value import_rotary_embedding(OnnxNode& node) {
  const Value x = with_heads(node, node.input(0), "num_heads");
  const int64_t given = node.integer("rotary_embedding_dim", 0);
  const Dim turned = given == 0 ? x.dim(3) : given;
  const Value ids = node.optional_input(3);
  const auto angles = [&](size_t index) {
    const Value table = node.input(index);
    expect_rank(table, "a cache", ids ? 2 : 3);
    if (!node.graph().assume_equal(2 * table.dim(-1), turned))
      invalid("the cache ", to_string(table.shape()), " is not for ", turned.to_string(),
              " elements");
    return ids ? gather(table, ids, 0) : table;
  };
  const Value y = rotated(x, angles(1), angles(2), node.flag("interleaved"));
  return node.input(0).rank() == 3 ? join_heads(y) : y;
}

Value import_tensor_scatter(OnnxNode& node) {
  const Value cache = node.input(0);
  const int64_t axis = normalize_axis(node.integer("axis", -2), cache.rank());
  if (axis == 0) invalid("the axis must not be that of the batch");
  const std::string mode = node.text("mode", "linear");
  if (mode != "linear" && mode != "circular") invalid("unknown mode '", mode, "'");
  Value starts = node.optional_input(2);
  if (!starts) starts = broadcast(dim_value(node.graph(), 0), {cache.dim(0)});
  return written_into(cache, node.input(1), starts, axis, mode == "circular");
}

}  // namespace

RuleTable attention_rules() {
  return {
      {"Attention", import_attention},
      {"ai.onnx.preview.FlexAttention", import_flex_attention},
      {"RotaryEmbedding", import_rotary_embedding},
      {"TensorScatter", import_tensor_scatter},
  };
}

}  // namespace tenon::onnx
