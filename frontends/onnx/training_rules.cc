// The ops of ONNX's other domains that are plain formulas: one step of an optimiser, and the
// preparation of features.
#include "core/elements.h"
#include "core/ops/indices.h"
#include "frontends/onnx/labels.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {
namespace {

// What an optimiser knows of one tensor.
struct Step {
  // `first` in the first step, and `later` in the others.
  Value at_first(Value first, Value later) const {
    return select(less(zero_like(count), count), later, first);
  }

  Value rate;
  Value count;  // of the steps so far
  Value x;
  Value gradient;  // with that of the regulariser
  Values state;
};

// The inputs are the rate, the count, and then a list for each role. So are the results.
auto optimizer(int64_t num_states, Values (*update)(const Step& step, OnnxNode& node)) {
  return [=](OnnxNode& node) {
    const Values in = node.inputs();
    const int64_t num_tensors = (std::ssize(in) - 2) / (2 + num_states);
    if (num_tensors < 1 || std::ssize(in) != 2 + num_tensors * (2 + num_states))
      invalid("expected 2 inputs and ", 2 + num_states, " for each tensor, got ", in.size());
    Values results(num_tensors * (1 + num_states));
    for (int64_t i = 0; i < num_tensors; ++i) {
      const auto operand = [&](int64_t role) { return in[2 + role * num_tensors + i]; };
      const Value x = operand(0);
      const DType dtype = expect_dtype({x}, Domain::kFloats);
      Step step{cast(reshape(in[0], {}), dtype), cast(reshape(in[1], {}), dtype), x,
                x * node.real("norm_coefficient", 0) + operand(1)};
      for (int64_t role = 0; role < num_states; ++role) step.state.push_back(operand(2 + role));
      const Values updated = update(step, node);
      for (int64_t role = 0; role <= num_states; ++role)
        results[role * num_tensors + i] = updated[role];
    }
    return results;
  };
}

Values adagrad(const Step& step, OnnxNode& node) {
  const Value rate = step.rate / (step.count * node.real("decay_factor", 0) + 1);
  const Value squares = step.state[0] + step.gradient * step.gradient;
  return {step.x - rate * step.gradient / (sqrt(squares) + node.real("epsilon", 1e-6F)), squares};
}

Values adam(const Step& step, OnnxNode& node) {
  const double alpha = node.real("alpha", 0.9F);
  const double beta = node.real("beta", 0.999F);
  const Value average = step.state[0] * alpha + step.gradient * (1 - alpha);
  const Value squares = step.state[1] * beta + step.gradient * step.gradient * (1 - beta);
  const auto warmth = [&](double decay) {
    return -emit("Pow", {scalar_like(step.count, decay), step.count}) + 1;
  };
  const Value rate = step.at_first(step.rate, step.rate * sqrt(warmth(beta)) / warmth(alpha));
  const Value x = step.x - rate * average / (sqrt(squares) + node.real("epsilon", 1e-6F));
  return {x * (1 - node.real("norm_coefficient_post", 0)), average, squares};
}

Values momentum(const Step& step, OnnxNode& node) {
  const auto mode = node.required<std::string>("mode");
  if (mode != "standard" && mode != "nesterov") invalid("unknown mode '", mode, "'");
  const auto alpha = node.required<double>("alpha");
  const Value velocity =
      step.state[0] * alpha +
      step.at_first(step.gradient, step.gradient * node.required<double>("beta"));
  const Value direction = mode == "nesterov" ? step.gradient + velocity * alpha : velocity;
  return {step.x - step.rate * direction, velocity};
}

Value import_binarizer(OnnxNode& node) {
  const Value x = node.input(0);
  const Value real = is_integer(x.dtype()) ? cast(x, DType::float64) : widened(x);
  return cast(less(scalar_like(real, node.real("threshold", 0)), real), x.dtype());
}

// A vector counts as one row.
Value import_array_feature_extractor(OnnxNode& node) {
  expect_rank_at_least(node.input(0), 1);
  const Value x = reshape(node.input(0), with_rank(node.input(0).shape(), 2));
  return gather(x, without_wrapping(flat(node.input(1)), x.dim(-1)), x.rank() - 1);
}

Value import_scaler(OnnxNode& node) {
  const Value x = node.input(0);
  expect_rank_at_least(x, 1);
  const DType dtype = x.dtype() == DType::float64 ? DType::float64 : DType::float32;
  const auto per_feature = [&](const char* name, double otherwise) {
    const auto values = node.find<std::vector<double>>(name).value_or(std::vector{otherwise});
    const Value list =
        node.graph().add_constant(unwrap(Tensor::from_values({std::ssize(values)}, values)));
    if (values.size() != 1) expect_shape(list, name, {x.dim(-1)});
    return cast(list, dtype);
  };
  return cast((cast(x, dtype) - per_feature("offset", 0)) * per_feature("scale", 1),
              DType::float32);
}

Value import_normalizer(OnnxNode& node) {
  const Value x = cast(node.input(0), DType::float32);
  if (x.rank() != 1 && x.rank() != 2) invalid("expected rank 1 or 2, got ", to_string(x.type()));
  const Ints row = {x.rank() - 1};
  const std::string norm = node.text("norm", "MAX");
  Value divisor;
  if (norm == "MAX") divisor = reduce(x, "max", row);
  if (norm == "L1") divisor = reduce(abs(x), "sum", row);
  if (norm == "L2") divisor = sqrt(reduce(x * x, "sum", row));
  if (!divisor) invalid("unknown norm '", norm, "'");
  return select(equal(divisor, zero_like(x)), x, x / divisor);
}

Value import_imputer(OnnxNode& node) {
  const Value x = node.input(0);
  expect_dtype({x}, Domain::kNumbers);
  expect_rank_at_least(x, 1);
  const Value real = scalar_like(x, node.real("replaced_value_float", 0));
  const Value integer = dim_value(node.graph(), node.integer("replaced_value_int64", 0));
  const bool is_real = is_floating(x.dtype());
  const Value fill = is_real ? list_of<double>(node, "imputed_value_floats")
                             : list_of<int64_t>(node, "imputed_value_int64s");
  if (!fill) invalid("there are no values to impute in ", name(x.dtype()));
  if (fill.dim(0) != 1) expect_shape(fill, "imputed values", {x.dim(-1)});
  return select(matches(x, is_real ? real : cast(integer, x.dtype())), cast(fill, x.dtype()), x);
}

}  // namespace

RuleTable training_rules() {
  return {
      {"ai.onnx.preview.training.Adagrad", optimizer(1, adagrad)},
      {"ai.onnx.preview.training.Adam", optimizer(2, adam)},
      {"ai.onnx.preview.training.Momentum", optimizer(1, momentum)},
      {"ai.onnx.ml.ArrayFeatureExtractor", import_array_feature_extractor},
      {"ai.onnx.ml.Binarizer", import_binarizer},
      {"ai.onnx.ml.Imputer", import_imputer},
      {"ai.onnx.ml.Normalizer", import_normalizer},
      {"ai.onnx.ml.Scaler", import_scaler},
  };
}

}  // namespace tenon::onnx
