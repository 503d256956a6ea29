// The ops that draw random numbers.
#include <bit>
#include <cmath>
#include <limits>

#include "core/ops/random.h"
#include "frontends/onnx/rules.h"
#include "frontends/onnx/tensor_proto.h"

namespace tenon::onnx {
namespace {

Value key_of(OnnxNode& node) {
  const std::optional<double> seed = node.find<double>("seed");
  return random_key(node.graph(), node.key(),
                    seed ? std::optional(std::bit_cast<int64_t>(*seed)) : std::nullopt);
}

DType result_type(OnnxNode& node, DType otherwise) {
  const std::optional<int64_t> dtype = node.find<int64_t>("dtype");
  return dtype ? to_dtype(*dtype) : otherwise;
}

DType working_type(DType dtype) {
  if (!is_floating(dtype)) invalid("expected floats, got ", name(dtype));
  return dtype == DType::float64 ? dtype : DType::float32;
}

Value uniform(OnnxNode& node, const Shape& shape, DType dtype) {
  const double low = node.real("low", 0);
  const double high = node.real("high", 1);
  if (!std::isfinite(high - low) || low > high)
    invalid("there is no range from ", low, " to ", high);
  const bool is_vast = high - low > std::numeric_limits<float>::max();
  const Value unit = random_uniform(key_of(node), shape, dtype);
  if (low == 0 && high == 1) return unit;
  const Value y =
      cast(cast(unit, is_vast ? DType::float64 : working_type(dtype)) * (high - low) + low, dtype);
  // Rounding may reach the upper end, which is not in the range.
  return select(less(y, scalar_like(y, high)), y, scalar_like(y, low));
}

Value normal(OnnxNode& node, const Shape& shape, DType dtype) {
  const Value standard = random_normal(key_of(node), shape, working_type(dtype));
  return cast(standard * node.real("scale", 1) + node.real("mean", 0), dtype);
}

using Distribution = Value (*)(OnnxNode& node, const Shape& shape, DType dtype);

auto of_shape(Distribution draw) {
  return [draw](OnnxNode& node) {
    const Shape shape = to_shape(node.required<Ints>("shape"));
    expect_non_negative(node.graph(), "shape", shape);
    return draw(node, shape, result_type(node, DType::float32));
  };
}

auto like_input(Distribution draw) {
  return [draw](OnnxNode& node) {
    const Value x = node.input(0);
    return draw(node, x.shape(), result_type(node, x.dtype()));
  };
}

Value import_bernoulli(OnnxNode& node) {
  const Value p = node.input(0);
  const Value unit = random_uniform(key_of(node), p.shape(), working_type(p.dtype()));
  return cast(less(unit, widened(p)), result_type(node, p.dtype()));
}

Value import_multinomial(OnnxNode& node) {
  const Value scores = cast(node.input(0), working_type(node.input(0).dtype()));
  const DType result = result_type(node, DType::int32);
  if (!is_integer(result)) invalid("expected an integer type, got ", name(result));

  return cast(random_classes(key_of(node), scores, node.integer("sample_size", 1)), result);
}

bool is_training(OnnxNode& node) {
  if (node.opset() < 7) return !node.flag("is_test");
  const Value flag = node.optional_input(2);
  if (!flag) return false;
  const Shape value = node.read_sizes(reshape(cast(flag, DType::int64), {}), "training");
  return node.graph().choose(value[0], 0) != 0;
}

Values import_dropout(OnnxNode& node) {
  const Value x = node.input(0);
  const double attribute = node.real("ratio", 0.5F);
  const Value input = node.optional_input(1);
  const std::optional<int64_t> seed = node.find<int64_t>("seed");
  const DType mask_type = node.opset() < 10 ? x.dtype() : DType::bool_;
  if (!is_training(node)) return {x, broadcast(cast(scalar_like(x, 1), mask_type), x.shape())};

  const std::optional<double> known = input ? scalar_literal(input) : attribute;
  if (known && !(*known >= 0 && *known < 1)) invalid("the ratio ", *known, " is not in [0, 1)");
  const DType dtype = working_type(x.dtype());
  const Value unit = random_uniform(random_key(node.graph(), node.key(), seed), x.shape(), dtype);
  const Value ratio = input ? cast(reshape(input, {}), dtype) : scalar_like(unit, attribute);
  const Value kept = emit("LessEqual", {ratio, unit});
  const Value y = cast(x, dtype) * cast(kept, dtype) * (1 / (-ratio + 1));
  return {cast(y, x.dtype()), cast(kept, mask_type)};
}

}  // namespace

RuleTable random_rules() {
  return {
      {"RandomUniform", of_shape(uniform)}, {"RandomUniformLike", like_input(uniform)},
      {"RandomNormal", of_shape(normal)},   {"RandomNormalLike", like_input(normal)},
      {"Bernoulli", import_bernoulli},      {"Multinomial", import_multinomial},
      {"Dropout", import_dropout},
  };
}

}  // namespace tenon::onnx
