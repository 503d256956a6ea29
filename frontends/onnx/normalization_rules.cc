// The norms. Narrow floats are normalised in float32.
#include <algorithm>

#include "core/ops/arrays.h"
#include "core/ops/functions.h"
#include "frontends/onnx/tensor_proto.h"
#include "frontends/onnx/windows.h"

namespace tenon::onnx {
namespace {

Value float_input(OnnxNode& node) {
  expect_dtype({node.input(0)}, Domain::kFloats);
  return widened(node.input(0));
}

double epsilon(OnnxNode& node) { return node.real("epsilon", 1e-5F); }

// The type of the attribute `stash_type`. Statistics are never computed in less than float32.
DType stash_type(OnnxNode& node) {
  const DType dtype = to_dtype(node.integer("stash_type", 1));
  if (!is_floating(dtype)) invalid("the stash_type must be a float, got ", name(dtype));
  return dtype;
}

// Mean 0 and variance 1 along the last axis of `x`, seen as `rows`.
Value standardized(Value x, const Shape& rows, double epsilon) {
  return reshape(emit("LayerNorm", {reshape(x, rows)}, {{"epsilon", epsilon}}), x.shape());
}

// Before opset 14, a node is in training mode if it has outputs for the statistics.
bool is_training(OnnxNode& node) {
  if (node.opset() >= 14) return node.flag("training_mode");
  const bool is_test = node.opset() < 7 && node.flag("is_test");
  bool has_statistics = false;
  for (int64_t i = 1; i < node.num_outputs(); ++i) has_statistics |= node.wants_output(i);
  return has_statistics && !is_test;
}

// With constant statistics the factor and the shift are constant too, and a pass folds them away.
Values import_batch_norm(OnnxNode& node) {
  const Value given = node.input(0);
  expect_rank_at_least(given, 1);
  if (node.opset() < 6) node.ignore("consumed_inputs");
  // Without `spatial`, each position has statistics of its own.
  const bool is_spatial = node.opset() >= 9 || node.flag("spatial", true);
  Value x = float_input(node);
  if (!is_spatial || x.rank() == 1) x = reshape(x, flattened(x.shape(), 1));
  const auto vector = [&](size_t index) {
    const Value input = cast(node.input(index), x.dtype());
    return per_channel(is_spatial ? input : reshape(input, {product(input.shape())}), x);
  };
  const double momentum = node.real("momentum", 0.9F);
  const bool trains = is_training(node);
  Ints axes = axis_range(0, x.rank());
  axes.erase(axes.begin() + 1);
  const Value centre = trains ? mean(x, axes) : vector(3);
  const Value spread = trains ? variance(x, axes) : vector(4);
  const Value factor = vector(1) / sqrt(spread + epsilon(node));
  const Value y =
      trains ? (x - centre) * factor + vector(2) : x * factor + (vector(2) - centre * factor);
  Values results = {reshape(cast(y, given.dtype()), given.shape())};
  if (!trains) return results;

  const auto add_like = [&](size_t index, Value statistic) {
    const Value like = node.input(index);
    results.push_back(reshape(cast(statistic, like.dtype()), like.shape()));
  };
  add_like(3, vector(3) * momentum + centre * (1 - momentum));
  add_like(4, vector(4) * momentum + spread * (1 - momentum));
  if (node.opset() < 14) {
    add_like(3, centre);
    add_like(4, spread);
  }
  return results;
}

Values import_layer_norm(OnnxNode& node) {
  const Value x = node.input(0);
  const int64_t axis = normalize_axis(node.integer("axis", -1), x.rank());
  const DType stash = stash_type(node);
  const Shape rows = concatenated(subshape(x.shape(), 0, axis), {flattened(x.shape(), axis)[1]});
  Value y = standardized(x, rows, epsilon(node)) * node.input(1);
  if (const Value shift = node.optional_input(2)) y = y + shift;
  if (node.num_outputs() == 1) return {y};

  const Ints axes = axis_range(axis, x.rank());
  const Value wide = widened(x);
  return {y, cast(mean(wide, axes), stash),
          cast(1 / sqrt(variance(wide, axes) + epsilon(node)), stash)};
}

// Inputs 1 and 2 have an element for each of `parts` equal runs of channels.
Value group_norm(OnnxNode& node, Value x, const Dim& groups, const Dim& size, const Dim& parts) {
  const Dim points = product(subshape(x.shape(), 2, x.rank()));
  const Value y = standardized(x, {x.dim(0), groups, size * points}, epsilon(node));
  const auto vector = [&](size_t index) {
    const Value given = cast(node.input(index), x.dtype());
    expect_shape(given, "a vector", {parts});
    if (parts == x.dim(1)) return per_channel(given, x);
    return per_channel(reshape(broadcast(reshape(given, {parts, 1}), {parts, size}), {x.dim(1)}),
                       x);
  };
  return cast(y * vector(1) + vector(2), node.input(0).dtype());
}

Value import_instance_norm(OnnxNode& node) {
  const Value x = float_input(node);
  expect_rank_at_least(x, 2);
  if (node.opset() < 6) node.ignore("consumed_inputs");
  return group_norm(node, x, x.dim(1), 1, x.dim(1));
}

// Scale and bias were for each group until opset 21, and are now for each channel.
Value import_group_norm(OnnxNode& node) {
  Value x = float_input(node);
  expect_rank_at_least(x, 2);
  if (stash_type(node) == DType::float64) x = cast(x, DType::float64);
  const auto groups = node.required<int64_t>("num_groups");
  if (groups < 1 || !node.graph().assume_equal(x.dim(1), floor_div(x.dim(1), groups) * groups))
    invalid("cannot divide the channels of ", to_string(x.shape()), " into ", groups, " groups");
  return group_norm(node, x, groups, floor_div(x.dim(1), groups),
                    node.opset() < 21 ? Dim(groups) : x.dim(1));
}

Value import_lrn(OnnxNode& node) {
  const Value x = float_input(node);
  expect_rank_at_least(x, 2);
  const auto size = node.required<int64_t>("size");
  if (size < 1) invalid("the size ", size, " must be positive");
  const Value sum = neighbourhood_sums(x * x, 1, (size - 1) / 2, size / 2);
  const Value base =
      sum * (node.real("alpha", 1e-4F) / static_cast<double>(size)) + node.real("bias", 1);
  return cast(x / emit("Pow", {base, scalar_like(x, node.real("beta", 0.75F))}),
              node.input(0).dtype());
}

Value import_lp_norm(OnnxNode& node) {
  const Value x = float_input(node);
  const Ints axes = {normalize_axis(node.integer("axis", -1), x.rank())};
  const int64_t p = node.integer("p", 2);
  if (p != 1 && p != 2) invalid("p must be 1 or 2, got ", p);
  const Value norm = p == 1 ? reduce(abs(x), "sum", axes) : sqrt(reduce(x * x, "sum", axes));
  const Value zero = scalar_like(x, 0);
  return cast(select(equal(norm, zero), zero, x / norm), node.input(0).dtype());
}

// The small addend is that of the function which defines the op.
Value import_mean_variance_norm(OnnxNode& node) {
  const Value x = float_input(node);
  Ints axes = normalize_axes(node.find<Ints>("axes").value_or(Ints{0, 2, 3}), x.rank());
  if (axes.empty()) axes = axis_range(0, x.rank());
  std::ranges::sort(axes);
  return cast((x - mean(x, axes)) / (sqrt(variance(x, axes)) + 1e-9), node.input(0).dtype());
}

}  // namespace

RuleTable normalization_rules() {
  return {
      {"BatchNormalization", import_batch_norm},
      {"GroupNormalization", import_group_norm},
      {"InstanceNormalization", import_instance_norm},
      {"LayerNormalization", import_layer_norm},
      {"LpNormalization", import_lp_norm},
      {"LRN", import_lrn},
      {"MeanVarianceNormalization", import_mean_variance_norm},
  };
}

}  // namespace tenon::onnx
