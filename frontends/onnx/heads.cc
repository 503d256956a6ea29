#include "frontends/onnx/heads.h"

#include <algorithm>
#include <cmath>

#include "core/ops/attention.h"

namespace tenon::onnx {
namespace {

Value concat(const Values& parts, int64_t axis) { return emit("Concat", parts, {{"axis", axis}}); }

// `x` as large as [batch, heads of `like`, length, its own last axis], from grouped rows.
Value ungrouped(Value x, Value like) {
  return reshape(x, concatenated(subshape(like.shape(), 0, 3), {x.dim(3)}));
}

}  // namespace

void expect_rank(Value x, std::string_view what, int64_t rank) {
  if (x.rank() != rank)
    invalid("expected ", what, " of rank ", rank, ", got ", to_string(x.type()));
}

int64_t count_of_heads(OnnxNode& node, const std::string& attribute) {
  const auto heads = node.required<int64_t>(attribute);
  if (heads < 1) invalid(attribute, " must be positive, not ", heads);
  return heads;
}

Value split_heads(Value x, const Dim& heads) {
  expect_rank(x, "an operand", 3);
  const Dim size = floor_div(x.dim(2), heads);
  if (!x.graph().assume_equal(size * heads, x.dim(2)))
    invalid("cannot split ", to_string(x.shape()), " into ", heads.to_string(), " heads");
  return transpose(reshape(x, {x.dim(0), x.dim(1), heads, size}), swap_of_heads(4));
}

Value join_heads(Value x) {
  return reshape(transpose(x, swap_of_heads(4)), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

double default_scale(Value q) {
  const int64_t size = q.graph().fixed({q.dim(-1)})[0];
  return 1 / std::sqrt(static_cast<double>(std::max<int64_t>(size, 1)));
}

double scale_unless_zero(OnnxNode& node, Value q) {
  const double scale = node.real("scale", 0);
  return scale == 0 ? default_scale(q) : scale;
}

Value appended(Value past, Value x) { return past ? concat({past, x}, 2) : x; }

// As a choice between two reads, which any device with a loop compiler does in one pass.
Value written_into(Value cache, Value update, Value starts, int64_t axis, bool wraps) {
  Graph& graph = cache.graph();
  const Dim room = cache.dim(axis);
  const Shape before = subshape(cache.shape(), 0, axis);
  const Shape after = subshape(cache.shape(), axis + 1, cache.rank());
  expect_dtype({cache, update}, Domain::kValues);
  expect_rank(update, "an update", cache.rank());
  const Dim& count = update.dim(axis);
  expect_shape(update, "an update", concatenated(concatenated(before, {count}), after));
  expect_shape(starts, "starts", {cache.dim(0)});
  if (!graph.assume_at_most(count, room))
    invalid("the update ", to_string(update.shape()), " exceeds ", to_string(cache.shape()));
  if (!graph.assume_at_most(1, count)) return cache;

  const Value size = dim_value(graph, room);
  const Value zero = dim_value(graph, 0);
  // Gather reports a start that is too large, as which a negative one is made to count.
  if (!wraps)
    starts = gather(iota(graph, room - count + 1), select(less(starts, zero), size, starts), 0);
  const Value shift = reshape(emit("Rem", {starts, size}), {cache.dim(0), 1, 1});
  const Value offsets = emit("Rem", {iota(graph, room) - shift + size, size});
  const Value last = dim_value(graph, count - 1);
  const Shape lines = {cache.dim(0), product(subshape(before, 1, axis))};
  const Value first_rows = reshape(iota(graph, product(lines)), concatenated(lines, {1}));
  const Value rows = gather(reshape(update, {product(lines) * count, product(after)}),
                            first_rows * dim_value(graph, count) + minimum(offsets, last), 0);
  const Value is_kept = reshape(less(last, offsets), {cache.dim(0), 1, room, 1});
  return reshape(select(is_kept, reshape(cache, rows.shape()), rows), cache.shape());
}

Value positions(Graph& graph, const Dim& size, int64_t axis) {
  Shape shape(4, 1);
  shape[axis] = size;
  return reshape(iota(graph, size), shape);
}

Value for_each_batch(Value vector, std::string_view what, const Dim& batch) {
  expect_dtype({vector}, Domain::kIntegers);
  expect_shape(vector, what, {batch});
  return reshape(cast(vector, DType::int64), {batch, 1, 1, 1});
}

Value is_future(Value q, Value k, const Dim& offset) {
  Graph& graph = q.graph();
  return less(positions(graph, q.dim(2), 2) + dim_value(graph, offset),
              positions(graph, k.dim(2), 3));
}

Value hide(Value mask, Value hidden, Value fill) {
  return select(hidden, fill, mask ? mask : scalar_like(fill, 0));
}

Value attend(Value q, Value k, Value v, Value mask, double scale) {
  // Scaled queries keep the product from overflowing, as scaled keys would at more cost.
  return grouped_attention("Attention", {q, k, v, mask}, {{"q_scale", scale}});
}

Value scores_of(Value q, Value k, double scale) {
  const Value rows = grouped_rows(q * scale, k);
  return ungrouped(emit("MatMul", {rows, k}, {{"transpose_b", true}}), q);
}

Value soft_capped(Value scores, double cap) {
  return cap > 0 ? tanh(scores / scalar_like(scores, cap)) * cap : scores;
}

Value masked(Value scores, Value mask) {
  if (!mask) return scores;
  const Value sum = scores + mask;
  expect_shape(sum, "masked scores", scores.shape());
  return sum;
}

Value softmax(Value scores) { return emit("Softmax", {scores}, {{"axis", scores.rank() - 1}}); }

Value mixed(Value weights, Value v) {
  return ungrouped(emit("MatMul", {grouped_rows(weights, v), v}), weights);
}

Value rotated(Value x, Value cos, Value sin, bool is_interleaved) {
  expect_dtype({x, cos, sin}, Domain::kFloats);
  expect_rank(cos, "cosines", 3);
  expect_shape(sin, "sines", cos.shape());
  const Dim& pairs = cos.dim(2);
  if (!x.graph().assume_at_most(2 * pairs, x.dim(3)))
    invalid("heads of size ", x.dim(3).to_string(), " have no ", pairs.to_string(), " pairs");
  const Shape rows = subshape(x.shape(), 0, 3);
  const int64_t axis = is_interleaved ? 4 : 3;  // along which a pair lies
  const auto with_pairs = [&](const Shape& front, const Dim& members) {
    return concatenated(front, is_interleaved ? Shape{pairs, members} : Shape{members, pairs});
  };
  const auto angles = [&](Value table) {
    return reshape(widened(table), with_pairs({table.dim(0), 1, table.dim(1)}, 1));
  };
  const Value paired = reshape(widened(slice_axis(x, 3, 0, 2 * pairs)), with_pairs(rows, 2));
  const Value real = slice_axis(paired, axis, 0, 1);
  const Value imaginary = slice_axis(paired, axis, 1, 1);
  const Value turned = concat(
      {real * angles(cos) - imaginary * angles(sin), real * angles(sin) + imaginary * angles(cos)},
      axis);
  expect_shape(turned, "rotated pairs", paired.shape());
  const Value front = reshape(cast(turned, x.dtype()), concatenated(rows, {2 * pairs}));
  const Dim rest = x.dim(3) - 2 * pairs;
  return rest == 0 ? front : concat({front, slice_axis(x, 3, 2 * pairs, rest)}, 3);
}

}  // namespace tenon::onnx
