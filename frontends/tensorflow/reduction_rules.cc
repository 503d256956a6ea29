// The ops that combine, order or search the elements along axes.
#include <algorithm>

#include "core/ops/arrays.h"
#include "core/ops/functions.h"
#include "core/ops/indices.h"
#include "core/ops/search.h"
#include "frontends/tensorflow/operands.h"

namespace tenon::tensorflow {
namespace {

using Reducer = std::function<Value(Value x, const Ints& axes)>;

auto reduction(Reducer reducer) {
  return [reducer = std::move(reducer)](TfNode& node) {
    const Value x = node.input(0);
    Ints axes = normalize_axes(node.ints(1), x.rank());
    std::ranges::sort(axes);
    const Value result = reducer(x, axes);
    return node.flag("keep_dims") ? result : reshape(result, without_axes(x.shape(), axes));
  };
}

auto plain(const char* kind) {
  return reduction([kind](Value x, const Ints& axes) { return reduce(x, kind, axes); });
}

// Integers are summed in 64 bits, and the quotient is truncated.
Value average(Value x, const Ints& axes) {
  if (!is_integer(x.dtype())) return mean(x, axes);
  const DType wide = x.dtype() == DType::uint64 ? x.dtype() : DType::int64;
  const Value count = dim_value(x.graph(), max(product(permuted(x.shape(), axes)), 1));
  return cast(reduce(cast(x, wide), "sum", axes) / cast(count, wide), x.dtype());
}

Value euclidean_norm(Value x, const Ints& axes) {
  const Value wide = is_integer(x.dtype()) ? cast(x, DType::float64) : widened(x);
  return cast(sqrt(reduce(wide * conjugate(wide), "sum", axes)), x.dtype());
}

Value import_l2_loss(TfNode& node) {
  const Value x = flat(float_input(node, 0));
  return cast(reshape(reduce(x * x, "sum", {0}) * 0.5, {}), node.input(0).dtype());
}

int64_t axis_input(TfNode& node) {
  scalar_input(node, 1, "an axis");
  return normalize_axis(node.scalar(1), node.input(0).rank());
}

auto cumulative(const char* kind) {
  return [kind](TfNode& node) {
    return running(node.input(0), kind, axis_input(node), node.flag("exclusive"),
                   node.flag("reverse"));
  };
}

auto arg(const char* kind) {
  return [kind](TfNode& node) {
    const int64_t axis = axis_input(node);
    return cast(squeezed(arg_extreme(node.input(0), kind, axis), {axis}),
                node.dtype("output_type", DType::int64));
  };
}

Values import_top_k(TfNode& node) {
  const Value x = node.input(0);
  expect_rank_at_least(x, 1);
  const Dim count = size_input(node, 1, "k");
  node.ignore("sorted");  // any order will do without it
  const int64_t axis = x.rank() - 1;
  const Value indices =
      emit("ArgTop", {x}, {{"axis", axis}, {"count", Shape{count}}, {"descending", true}});
  return {take_along(x, indices, axis), cast(indices, node.dtype("index_type", DType::int32))};
}

// False for a target that is out of range, and for a row that is not all finite.
Value import_in_top_k(TfNode& node) {
  const Value scores = node.input(0);
  expect_rank(scores, "predictions", 2);
  expect_shape(node.input(1), "targets", {scores.dim(0)});
  const Value targets = expanded(cast(node.input(1), DType::int64), 1);
  const Value is_known = is_within(targets, scores.dim(1));
  const Value own = take_along(scores, select(is_known, targets, zero_like(targets)), 1);
  const Value better = reduce(cast(less(own, scores), DType::int64), "sum", {1});
  const Value is_top = less(better, cast(scalar_input(node, 2, "k"), DType::int64));
  return flat(both(both(is_known, is_top), reduce(is_finite(scores), "min", {1})));
}

// For each value, how many of its row's sorted inputs compare to it by `op`.
auto bound(const char* op) {
  return [op](TfNode& node) {
    const Value sorted = node.input(0);
    const Value values = node.input(1);
    expect_rank(sorted, "sorted inputs", 2);
    expect_rank(values, "values", 2);
    expect_shape(values, "values", {sorted.dim(0), values.dim(1)});
    const Value passed = emit(op, {expanded(sorted, 1), expanded(values, 2)});
    return squeezed(reduce(cast(passed, node.dtype("out_type", DType::int32)), "sum", {2}), {2});
  };
}

// The slices along `axis` as rows. One with a NaN equals no other, so it gets its number as a mark.
Value with_nan_apart(Value x, int64_t axis) {
  Ints perm = axis_range(0, x.rank());
  std::swap(perm[0], perm[axis]);
  const Shape shape = {x.dim(axis), product(without_axes(x.shape(), {axis}))};
  const Value rows = cast(reshape(transpose(x, perm), shape), DType::float64);
  const Value numbers = cast(iota_along(x.graph(), shape[0], 0, 2), DType::float64);
  const Value marks = select(reduce(equal(rows, rows), "min", {1}), zero_like(rows), numbers);
  return emit("Concat", {rows, marks}, {{"axis", 1}});
}

Values import_unique(TfNode& node) {
  const Value x = node.input(0);
  const Ints axes = node.op().ends_with("V2") ? node.ints(1) : Ints();
  if (axes.size() > 1) invalid("expected at most one axis, got [", join(axes), "]");
  if (axes.empty()) expect_rank(x, "an operand", 1);
  const int64_t axis = axes.empty() ? 0 : normalize_axis(axes[0], x.rank());
  const Distinct found = is_floating(x.dtype())
                             ? distinct(with_nan_apart(x, axis), 0, false, node.key("count"))
                             : distinct(x, axis, false, node.key("count"));
  const DType index = node.dtype("out_idx", DType::int32);
  Values results = {gather(x, found.firsts, axis), cast(found.inverse, index)};
  if (node.op().starts_with("UniqueWithCounts")) results.push_back(cast(found.counts, index));
  return results;
}

Values import_list_diff(TfNode& node) {
  const Value x = node.input(0);
  for (const Value list : node.inputs()) expect_rank(list, "a list", 1);
  const Value is_shared = reduce(equal(expanded(x, 1), node.input(1)), "max", {1});
  const Value places = true_positions(negation(flat(is_shared)), node.key("count"));
  return {gather(x, places, 0), cast(places, node.dtype("out_idx", DType::int32))};
}

Value import_where(TfNode& node) {
  return transpose(nonzero_coordinates(node.input(0), node.key("count")), {1, 0});
}

auto along_last_axis(const char* op) {
  return [op](TfNode& node) {
    expect_rank_at_least(node.input(0), 1);
    return emit(op, {node.input(0)}, {{"axis", node.input(0).rank() - 1}});
  };
}

// The losses, and their gradients.
Values import_cross_entropy(TfNode& node) {
  const Value logits = float_input(node, 0);
  expect_rank(logits, "logits", 2);
  const Value logs = emit("LogSoftmax", {logits}, {{"axis", 1}});
  Value labels;
  Value losses;
  if (node.op().starts_with("Sparse")) {
    expect_shape(node.input(1), "labels", {logits.dim(0)});
    const Dim& classes = logits.dim(1);
    const Value places = checked_indices(without_wrapping(node.input(1), classes), classes);
    labels = cast(one_hot(places, classes, 1), logits.dtype());
    losses = take_along(logs, expanded(places, 1), 1);
  } else {
    labels = float_input(node, 1);
    losses = reduce(labels * logs, "sum", {1});
  }
  const DType dtype = node.input(0).dtype();
  return {cast(flat(-losses), dtype), cast(exp(logs) - labels, dtype)};
}

}  // namespace

RuleTable reduction_rules() {
  return {
      {"Sum", plain("sum")},
      {"Prod", plain("prod")},
      {"Min", plain("min")},
      {"Max", plain("max")},
      {"All", plain("min")},
      {"Any", plain("max")},
      {"Mean", reduction(average)},
      {"EuclideanNorm", reduction(euclidean_norm)},
      {"L2Loss", import_l2_loss},
      {"Cumsum", cumulative("sum")},
      {"Cumprod", cumulative("prod")},
      {"ArgMax", arg("max")},
      {"ArgMin", arg("min")},
      {"TopKV2", {import_top_k, {"values", "indices"}}},
      {"InTopKV2", import_in_top_k},
      {"LowerBound", bound("Less")},
      {"UpperBound", bound("LessEqual")},
      {"Unique", {import_unique, {"y", "idx"}}},
      {"UniqueV2", {import_unique, {"y", "idx"}}},
      {"UniqueWithCounts", {import_unique, {"y", "idx", "count"}}},
      {"UniqueWithCountsV2", {import_unique, {"y", "idx", "count"}}},
      {"ListDiff", {import_list_diff, {"out", "idx"}}},
      {"Where", import_where},
      {"Softmax", along_last_axis("Softmax")},
      {"LogSoftmax", along_last_axis("LogSoftmax")},
      {"SoftmaxCrossEntropyWithLogits", {import_cross_entropy, {"loss", "backprop"}}},
      {"SparseSoftmaxCrossEntropyWithLogits", {import_cross_entropy, {"loss", "backprop"}}},
  };
}

}  // namespace tenon::tensorflow
