// ONNX Runtime's attention ops. Where their text is silent, these follow its CPU kernels.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/ops/attention.h"
#include "frontends/onnx/heads.h"
#include "frontends/onnx/scope.h"

namespace tenon::onnx {
namespace {

// One of the equal parts that `x` has along `axis`, without that axis.
Value part(Value x, int64_t axis, int64_t index) {
  return reshape(slice_axis(x, axis, index, 1), without_axes(x.shape(), {axis}));
}

// Masks here are finite, so that a query that may see no key sees them all.
Value finite_like(Value like, double value) {
  constexpr double kLowestHalf = -65504;
  constexpr double kLowestBfloat = -0x1.FEp127;
  if (like.dtype() == DType::float16) value = std::max(value, kLowestHalf);
  if (like.dtype() == DType::bfloat16) value = std::max(value, kLowestBfloat);
  return scalar_like(like, value);
}

// Which keys are padding, from a mask of ones and zeros, from each batch's end, or from the ends
// and then the starts.
Value is_padding(Value mask, Value q, Value k) {
  Graph& graph = mask.graph();
  const Dim& batch = q.dim(0);
  expect_dtype({mask}, Domain::kIntegers);
  if (mask.rank() == 2 || mask.rank() == 3) {
    const Dim rows = mask.rank() == 3 ? mask.dim(1) : 1;
    const Value spread = reshape(mask, {mask.dim(0), 1, rows, mask.dim(-1)});
    return emit("LessEqual", {spread, scalar_like(mask, 0)});
  }
  const Value keys = positions(graph, k.dim(2), 3);
  const auto bound = [&](const Dim& first) {
    return for_each_batch(slice_axis(mask, 0, first, batch), "a mask", batch);
  };
  if (mask.rank() == 1 && mask.dim(0) != 2 * batch && graph.assume_equal(mask.dim(0), batch))
    return emit("LessEqual", {bound(0), keys});
  if (mask.rank() == 1 && graph.assume_equal(mask.dim(0), 2 * batch))
    return emit("Or", {emit("LessEqual", {bound(0), keys}), less(keys, bound(batch))});
  unimplemented("a mask of shape ", to_string(mask.shape()), " is not supported");
}

// The sum of the terms that Attention and MultiHeadAttention add to the scores.
Value bias_of(OnnxNode& node, Value q, Value k, const Dim& past, size_t mask_input) {
  const Value fill = finite_like(q, node.real("mask_filter_value", -10000));
  Value mask;
  if (const Value padding = node.optional_input(mask_input))
    mask = hide({}, is_padding(padding, q, k), fill);
  if (node.flag("unidirectional")) {
    if (!node.graph().assume_equal(past + q.dim(2), k.dim(2)))
      unimplemented("unidirectional attention to another sequence is not supported");
    mask = hide(mask, is_future(q, k, past), finite_like(q, std::numeric_limits<float>::lowest()));
  }
  const Value bias = node.optional_input(5);
  if (!bias) return mask;
  expect_rank(bias, "an attention_bias", 4);
  return mask ? mask + bias : bias;
}

Values import_attention(OnnxNode& node) {
  const Value weights = node.input(1);
  expect_rank(weights, "weights", 2);
  const int64_t heads = count_of_heads(node, "num_heads");
  if (node.flag("do_rotary")) unimplemented("do_rotary is not supported");
  node.ignore("rotary_embedding_dim");
  if (node.flag("past_present_share_buffer"))
    unimplemented("past_present_share_buffer is not supported");
  const std::optional<Ints> given = node.find<Ints>("qkv_hidden_sizes");
  const Shape widths = given ? to_shape(*given) : Shape(3, floor_div(weights.dim(1), 3));
  expect_length("qkv_hidden_sizes", std::ssize(widths), 3);
  const Dim total = widths[0] + widths[1] + widths[2];
  expect_shape(weights, "weights", {weights.dim(0), total});
  const Value bias = node.optional_input(2);
  if (bias) expect_shape(bias, "a bias", {total});

  Values projected;
  Dim start = 0;
  for (const Dim& width : widths) {
    const Value y = emit("MatMul", {node.input(0), slice_axis(weights, 1, start, width)});
    projected.push_back(split_heads(bias ? y + slice_axis(bias, 0, start, width) : y, heads));
    start = start + width;
  }
  const Value past = node.optional_input(4);
  if (past) {
    expect_rank(past, "a past", 5);
    expect_shape(past, "a past", concatenated({2}, subshape(past.shape(), 1, 5)));
  }
  const Value q = projected[0];
  const Value k = appended(past ? part(past, 0, 0) : past, projected[1]);
  const Value v = appended(past ? part(past, 0, 1) : past, projected[2]);
  const Value mask = bias_of(node, q, k, past ? past.dim(3) : 0, 3);
  const Value y = join_heads(attend(q, k, v, mask, scale_unless_zero(node, q)));
  if (!node.wants_output(1)) return {y};
  const auto layer = [](Value x) { return reshape(x, with_rank(x.shape(), 5)); };
  return {y, emit("Concat", {layer(k), layer(v)}, {{"axis", int64_t{0}}})};
}

// Queries, keys and values, from any of the ways in which MultiHeadAttention takes them.
Values unpacked_operands(OnnxNode& node) {
  const int64_t heads = count_of_heads(node, "num_heads");
  Values operands;
  for (size_t i = 0; operands.size() < 3; ++i) {
    const Value x = node.input(i);
    const int64_t parts = 3 - std::ssize(operands);
    if (x.rank() == 5 && parts > 1) {
      expect_shape(x, "a packed operand", {x.dim(0), x.dim(1), heads, parts, x.dim(4)});
      for (int64_t j = 0; j < parts; ++j)
        operands.push_back(transpose(part(x, 3, j), swap_of_heads(4)));
    } else if (x.rank() == 4 && i > 0) {
      expect_shape(x, "an operand", {x.dim(0), heads, x.dim(2), x.dim(3)});
      operands.push_back(x);
    } else {
      operands.push_back(split_heads(x, heads));
    }
  }
  const Value bias = node.optional_input(3);
  if (!bias) return operands;
  const auto width = [&](size_t i) { return heads * operands[i].dim(3); };
  expect_shape(bias, "a bias", {width(0) + width(1) + width(2)});
  // Keys and values of rank 4 come from a cache, and have had theirs.
  const bool is_cached = node.optional_input(1) && node.input(1).rank() == 4;
  Dim start = 0;
  for (size_t i = 0; i < (is_cached ? 1U : 3U); ++i) {
    const Value sum = join_heads(operands[i]) + slice_axis(bias, 0, start, width(i));
    operands[i] = split_heads(sum, heads);
    start = start + width(i);
  }
  return operands;
}

Values import_multi_head_attention(OnnxNode& node) {
  const Values operands = unpacked_operands(node);
  const Value past_k = node.optional_input(6);
  const Value past_v = node.optional_input(7);
  if (!past_k != !past_v) invalid("past_key and past_value must be given together");
  const Value q = operands[0];
  const Value k = appended(past_k, operands[1]);
  const Value v = appended(past_v, operands[2]);
  const Value mask = bias_of(node, q, k, past_k ? past_k.dim(2) : 0, 4);
  const double scale = scale_unless_zero(node, q);
  if (!node.wants_output(3)) return {join_heads(attend(q, k, v, mask, scale)), k, v};
  const Value scores = masked(scores_of(q, k, scale), mask);
  return {join_heads(mixed(softmax(scores), v)), k, v, scores};
}

// `x` turned by the rows `ids` of the inputs that hold cosines and sines.
Value rotated_at(OnnxNode& node, Value x, Value ids, size_t cos_input, bool is_interleaved) {
  const auto angles = [&](size_t index) {
    expect_rank(node.input(index), "a cache", 2);
    return gather(node.input(index), ids, 0);
  };
  return rotated(x, angles(cos_input), angles(cos_input + 1), is_interleaved);
}

Value import_rotary_embedding(OnnxNode& node) {
  Graph& graph = node.graph();
  const Value input = node.input(0);
  node.ignore("is_packed_batching");  // only lifts a check on the length
  if (node.real("scale", 1) != 1) unimplemented("a scale is not supported");
  expect_rank(node.input(2), "a cache", 2);
  const Dim turned = 2 * node.input(2).dim(1);
  const int64_t given = node.integer("rotary_embedding_dim", 0);
  const int64_t heads = node.integer("num_heads", 0);
  if (input.rank() != 3) expect_rank(input, "an input of rank 3 or", 4);
  if (!graph.assume_at_most(2, turned)) invalid("the caches are empty");
  const Value x = input.rank() == 4
                      ? input
                      : split_heads(input, heads > 0 ? heads : floor_div(input.dim(2), turned));
  if (!graph.assume_equal(turned, given == 0 ? x.dim(3) : given))
    invalid("the cache ", to_string(node.input(2).shape()), " does not fit ", to_string(x.shape()));
  Value ids = node.input(1);
  if (ids.rank() < 2) ids = reshape(ids, {1, 1}) + iota(graph, x.dim(2));
  const Value y = rotated_at(node, x, ids, 2, node.flag("interleaved"));
  return input.rank() == 3 ? join_heads(y) : y;
}

Values group_query_operands(OnnxNode& node) {
  const int64_t heads = count_of_heads(node, "num_heads");
  const int64_t kv_heads = count_of_heads(node, "kv_num_heads");
  if (node.optional_input(1)) {
    return {split_heads(node.input(0), heads), split_heads(node.input(1), kv_heads),
            split_heads(node.input(2), kv_heads)};
  }
  const Value all = split_heads(node.input(0), Dim(heads) + 2 * Dim(kv_heads));
  return {slice_axis(all, 1, 0, heads), slice_axis(all, 1, heads, kv_heads),
          slice_axis(all, 1, Dim(heads) + kv_heads, kv_heads)};
}

// A cache of `room` places that has the first `starts[b]` of `past`, then `x`, then zeros.
Value updated_cache(Value past, Value x, Value starts, const Dim& room) {
  const Value zero = scalar_like(x, 0);
  Value kept = broadcast(zero, {x.dim(0), x.dim(1), room, x.dim(3)});
  if (past) {
    const Value longer = pad(past, zero, Shape(4, 0), {0, 0, room - past.dim(2), 0});
    kept = select(less(positions(x.graph(), room, 2), starts), longer, zero);
  }
  return written_into(kept, x, reshape(starts, {x.dim(0)}), 2, false);
}

// Whether the new keys of every batch go right behind a past that is full, so that the cache is a
// Concat, which can grow in place. The layers of a model share the answer.
bool extends_whole_past(OnnxNode& node, Value past, Value starts, const Dim& length,
                        const Dim& total) {
  if (!past || past.dim(2).is_constant()) return false;
  Graph& graph = node.graph();
  const std::string question = cat("(lengths ", node.input(5).id(), " extend ",
                                   to_string(Shape{past.dim(2), length, total}), ")");
  if (const StatusOr<Value> answer = catching([&] { return node.scope().find(question); });
      answer.ok())
    return scalar_literal(*answer) == 1.0;
  const Value filled = dim_value(graph, past.dim(2));
  const Value fits =
      emit("And", {equal(starts, filled), equal(dim_value(graph, total - length), filled)});
  const Value misfits = reduce(cast(emit("Not", {fits}), DType::int64), "sum", {0});
  const Value all_fit = cast(equal(misfits, dim_value(graph, 0)), DType::int64);
  const bool extends = graph.choose(node.read_sizes(all_fit, "extends")[0], 1) != 0;
  node.scope().define(question, scalar_like(filled, extends ? 1 : 0));
  return extends;
}

// The softmax with one more score for each head, which takes its share and gives no value.
Value softmax_with_sink(Value scores, Value sink) {
  expect_shape(sink, "a head_sink", {scores.dim(1)});
  const Shape column = concatenated(subshape(scores.shape(), 0, 3), {1});
  const Value extra = broadcast(reshape(sink, {scores.dim(1), 1, 1}), column);
  const Value all = emit("Concat", {scores, extra}, {{"axis", int64_t{3}}});
  return slice_axis(softmax(all), 3, 0, scores.dim(3));
}

Values import_group_query_attention(OnnxNode& node) {
  Graph& graph = node.graph();
  for (const char* attribute : {"k_quant_type", "v_quant_type"}) {
    if (node.text(attribute, "NONE") != "NONE") unimplemented("a quantised cache is not supported");
  }
  node.ignore("kv_cache_bit_width");
  const Values operands = group_query_operands(node);
  Value q = operands[0];
  Value k = operands[1];
  const Dim length = q.dim(2);
  const Value past_k = node.optional_input(3);
  const Value past_v = node.optional_input(4);
  if (!past_k != !past_v) invalid("past_key and past_value must be given together");
  if (past_k) expect_rank(past_k, "a past_key", 4);
  if (past_v) expect_shape(past_v, "a past_value", past_k.shape());
  const Shape totals = node.sizes(6);
  expect_length("total_sequence_length", std::ssize(totals), 1);

  // A first prompt starts at 0 in every batch, and the shorter ones are padded.
  const Value zero = dim_value(graph, 0);
  const Value is_first = equal(dim_value(graph, totals[0]), dim_value(graph, length));
  const Value lasts = for_each_batch(reshape(node.input(5), {q.dim(0)}), "seqlens_k", q.dim(0));
  const Value starts = select(is_first, zero, lasts + dim_value(graph, 1 - length));
  const Value places = starts + positions(graph, length, 2);
  const bool is_interleaved = node.flag("rotary_interleaved");
  const Value given_ids = node.optional_input(9);
  if (node.flag("do_rotary")) {
    Value ids = reshape(places, {q.dim(0), length});
    if (given_ids) {
      expect_shape(given_ids, "position_ids", ids.shape());
      // For a first prompt, only the first of them counts.
      const Value first = gather(gather(given_ids, zero, 0), zero, 0);
      ids = select(is_first, first + ids, given_ids);
    }
    q = rotated_at(node, q, ids, 7, is_interleaved);
    k = rotated_at(node, k, ids, 7, is_interleaved);
  }
  for (const size_t unused : {7, 8}) node.optional_input(unused);
  const bool extends = extends_whole_past(node, past_k, starts, length, totals[0]);
  const Dim filled = past_k ? past_k.dim(2) : 0;
  const Dim room = extends ? filled + length : max(totals[0], filled);
  const auto updated = [&](Value past, Value x) {
    return extends ? appended(past, x) : updated_cache(past, x, starts, room);
  };
  k = updated(past_k, k);
  const Value v = updated(past_v, operands[2]);

  const Value never = scalar_like(q, -INFINITY);
  const Value distances = places - positions(graph, room, 3);
  Value mask = node.optional_input(10);
  if (mask) {
    expect_rank(mask, "an attention_bias", 4);
    mask = pad(mask, never, Shape(4, 0), {0, 0, 0, room - mask.dim(3)});
  }
  mask = hide(mask, less(distances, zero), never);
  if (const int64_t window = node.integer("local_window_size", -1); window >= 0)
    mask = hide(mask, emit("LessEqual", {dim_value(graph, window), distances}), never);

  const double scale = scale_unless_zero(node, q);
  const double cap = node.real("softcap", 0);
  Value sink = node.optional_input(11);
  if (node.integer("smooth_softmax", 0) == 1 && !sink)
    sink = broadcast(scalar_like(q, 0), {q.dim(1)});
  if (node.integer("qk_output", 0) != 0) unimplemented("qk_output is not supported");
  if (cap <= 0 && !sink) return {join_heads(attend(q, k, v, mask, scale)), k, v};
  const Value scores = masked(soft_capped(scores_of(q, k, scale), cap), mask);
  return {join_heads(mixed(sink ? softmax_with_sink(scores, sink) : softmax(scores), v)), k, v};
}

}  // namespace

RuleTable microsoft_attention_rules() {
  return {
      {"com.microsoft.Attention", import_attention},
      {"com.microsoft.MultiHeadAttention", import_multi_head_attention},
      {"com.microsoft.GroupQueryAttention", import_group_query_attention},
      {"com.microsoft.RotaryEmbedding", import_rotary_embedding},
  };
}

}  // namespace tenon::onnx
