#include "core/ops/indices.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {
namespace {

// The scores, with the classes along axis 1, in at least float32.
Value class_scores(OnnxNode& node) {
  expect_dtype({node.input(0), node.optional_input(2)}, Domain::kFloats);
  expect_rank_at_least(node.input(0), 2);
  return widened(node.input(0));
}

Value negative_log_likelihood(OnnxNode& node, Value log_probabilities) {
  const Dim& num_classes = log_probabilities.dim(1);
  const Shape samples = without_axes(log_probabilities.shape(), {1});
  expect_shape(node.input(1), "targets", samples);
  expect_dtype({node.input(1)}, Domain::kIntegers);
  Shape spread = log_probabilities.shape();
  spread[1] = 1;
  Value targets = reshape(cast(node.input(1), DType::int64), spread);

  const std::optional<int64_t> ignored = node.find<int64_t>("ignore_index");
  const Value is_ignored = ignored ? equal(targets, dim_value(node.graph(), *ignored)) : Value();
  const auto unless_ignored = [&](Value x) {
    return ignored ? select(is_ignored, zero_like(x), x) : x;
  };
  targets = checked_indices(without_wrapping(unless_ignored(targets), num_classes), num_classes);

  Value weights = broadcast(scalar_like(log_probabilities, 1), spread);
  if (const Value table = node.optional_input(2)) {
    expect_shape(table, "weights", {num_classes});
    weights = gather(widened(table), targets, 0);
  }
  const Value losses = unless_ignored(-take_along(log_probabilities, targets, 1) * weights);

  const std::string reduction = node.text("reduction", "mean");
  if (reduction == "none") return reshape(losses, samples);
  const auto total = [](Value x) { return reshape(reduce(x, "sum", axis_range(0, x.rank())), {}); };
  if (reduction == "sum") return total(losses);
  if (reduction != "mean") invalid("unknown reduction '", reduction, "'");
  return total(losses) / total(unless_ignored(weights));
}

Value import_negative_log_likelihood(OnnxNode& node) {
  return cast(negative_log_likelihood(node, class_scores(node)), node.input(0).dtype());
}

Values import_cross_entropy(OnnxNode& node) {
  const Value log_probabilities = emit("LogSoftmax", {class_scores(node)}, {{"axis", 1}});
  const DType dtype = node.input(0).dtype();
  return {cast(negative_log_likelihood(node, log_probabilities), dtype),
          cast(log_probabilities, dtype)};
}

}  // namespace

RuleTable loss_rules() {
  return {
      {"NegativeLogLikelihoodLoss", import_negative_log_likelihood},
      {"SoftmaxCrossEntropyLoss", import_cross_entropy},
  };
}

}  // namespace tenon::onnx
