#include <algorithm>
#include <cmath>
#include <limits>

#include "core/ops/functions.h"
#include "core/ops/strings.h"
#include "frontends/onnx/rules.h"
#include "frontends/onnx/tensor_proto.h"

namespace tenon::onnx {
namespace {

auto same_as(const char* op) {
  return [op](OnnxNode& node) { return emit(op, node.inputs()); };
}

// `x` with its first axis under `axis` of a tensor of `rank`.
Value aligned_at(Value x, int64_t axis, int64_t rank) {
  if (axis + x.rank() > rank)
    invalid("cannot broadcast ", to_string(x.shape()), " from axis ", axis, " of rank ", rank);
  return reshape(x, concatenated(x.shape(), Shape(rank - axis - x.rank(), 1)));
}

// Before opset 7 it broadcasts only on request, and then may line up with any axis.
Value second_operand(OnnxNode& node) {
  const Value b = node.input(1);
  if (node.opset() >= 7) return b;
  const Value a = node.input(0);
  const std::optional<int64_t> axis = node.find<int64_t>("axis");
  if (!node.flag("broadcast")) expect_shape(b, "a second operand", a.shape());
  if (!node.flag("broadcast") || !axis || product(b.shape()) == 1) return b;
  return aligned_at(b, normalize_axis(*axis, a.rank()), a.rank());
}

auto binary(const char* op) {
  return [op](OnnxNode& node) { return emit(op, {node.input(0), second_operand(node)}); };
}

auto swapped(const char* op) {
  return [op](OnnxNode& node) { return emit(op, {second_operand(node), node.input(0)}); };
}

// A formula on floats, computed at least in float32 and rounded once.
auto formula(Value (*function)(Value x, OnnxNode& node)) {
  return [function](OnnxNode& node) {
    const DType dtype = expect_dtype({node.input(0)}, Domain::kFloats);
    return cast(function(widened(node.input(0)), node), dtype);
  };
}

template <Value (*function)(Value)>
auto formula() {
  return formula([](Value x, OnnxNode& /*node*/) { return function(x); });
}

Value combine_all(const char* op, const Values& inputs) {
  Value result = inputs[0];
  for (size_t i = 1; i < inputs.size(); ++i) result = emit(op, {result, inputs[i]});
  return result;
}

auto variadic(const char* op) {
  return [op](OnnxNode& node) { return combine_all(op, node.inputs()); };
}

Value is_negative(Value x) { return less(x, scalar_like(x, 0)); }

Value import_mean(OnnxNode& node) {
  Values inputs = node.inputs();
  std::ranges::transform(inputs, inputs.begin(), widened);
  const Value sum = combine_all("Add", inputs);
  return cast(sum / scalar_like(sum, static_cast<double>(inputs.size())), node.input(0).dtype());
}

// A type that holds both the base and the exponent of a power.
DType power_type(Value base, Value exponent) {
  if (base.dtype() == exponent.dtype() ||
      (is_integer(base.dtype()) && is_integer(exponent.dtype())))
    return base.dtype();
  // Whole numbers up to this one are exact in each float type that Pow takes.
  constexpr double kSmall = 256;
  const std::optional<double> known = scalar_literal(exponent);
  const bool is_small = known && std::abs(*known) <= kSmall && std::trunc(*known) == *known;
  return is_small && is_floating(base.dtype()) ? base.dtype() : DType::float64;
}

// The exponent may have another type. The result has the base's.
Value import_pow(OnnxNode& node) {
  const Value base = node.input(0);
  const Value exponent = second_operand(node);
  const DType common = power_type(base, exponent);
  return cast(emit("Pow", {cast(base, common), cast(exponent, common)}), base.dtype());
}

// Without `fmod` the result takes the sign of the divisor.
Value import_mod(OnnxNode& node) {
  if (node.flag("fmod")) return emit("Rem", {node.input(0), node.input(1)});
  return floored_remainder(node.input(0), node.input(1));
}

Value import_bit_shift(OnnxNode& node) {
  const auto direction = node.required<std::string>("direction");
  if (direction != "LEFT" && direction != "RIGHT") invalid("unknown direction '", direction, "'");
  return emit(direction == "LEFT" ? "ShiftLeft" : "ShiftRight", node.inputs());
}

Value import_is_inf(OnnxNode& node) {
  const Value x = node.input(0);
  // NaN equals nothing.
  const auto target = [&](const char* flag, double sign) {
    using Limits = std::numeric_limits<double>;
    return equal(
        x, scalar_like(x, node.flag(flag, true) ? sign * Limits::infinity() : Limits::quiet_NaN()));
  };
  return emit("Or", {target("detect_positive", 1), target("detect_negative", -1)});
}

// By default ONNX saturates a cast to an 8-bit float, where the Cast op overflows.
Value saturated(Value x, DType dtype, int64_t opset) {
  if (x.dtype() != DType::float64) x = cast(x, DType::float32);
  const bool is_wide = dtype == DType::float8_e5m2 || dtype == DType::float8_e5m2fnuz;
  const double limit = is_wide ? 57344 : (dtype == DType::float8_e4m3fn ? 448 : 240);
  const Value clipped = minimum(maximum(x, scalar_like(x, -limit)), scalar_like(x, limit));
  // Before opset 24, an infinity became NaN in the types that have no -0.
  if (opset >= 24 || !name(dtype).ends_with("uz")) return clipped;
  return select(equal(abs(x), scalar_like(x, HUGE_VAL)), x, clipped);
}

Value convert(OnnxNode& node, DType dtype) {
  node.ignore("round_mode");  // concerns only a type that is refused
  const bool saturates = node.flag("saturate", true) && is_floating(dtype) && info(dtype).bits == 8;
  Value x = node.input(0);
  if (dtype == DType::string) return cast_text(x, dtype);
  if (x.dtype() == DType::string) x = cast_text(x, saturates ? DType::float64 : dtype);
  // ONNX's own tests have a float wrap into a packed integer, where the Cast op saturates.
  if (is_integer(dtype) && info(dtype).bits < 8 && is_floating(x.dtype()))
    x = cast(x, DType::int32);
  return cast(saturates ? saturated(x, dtype, node.opset()) : x, dtype);
}

Value import_cast(OnnxNode& node) {
  if (node.opset() < 6) unimplemented("the form before opset 6 is not supported");
  return convert(node, to_dtype(node.required<int64_t>("to")));
}

// Between integers and bools of one width, a Cast keeps the bits.
Value import_bit_cast(OnnxNode& node) {
  Value x = node.input(0);
  const DType to = to_dtype(node.required<int64_t>("to"));
  if (info(x.dtype()).bits != info(to).bits || info(to).bits == 0)
    invalid("cannot take the bits of ", name(x.dtype()), " for ", name(to));
  if (x.dtype() == DType::bool_) x = cast(x, DType::uint8);
  const DType number = to == DType::bool_ ? DType::uint8 : to;
  if (!is_integer(x.dtype()) || !is_integer(number)) x = emit("BitCast", {x}, {{"to", number}});
  return cast(x, to);
}

Value import_clip(OnnxNode& node) {
  Value x = node.input(0);
  const auto bound = [&](size_t index, const char* attribute) {
    const std::optional<double> value = node.find<double>(attribute);
    return value ? scalar_like(x, *value) : node.optional_input(index);
  };
  if (const Value low = bound(1, "min")) x = maximum(x, low);
  if (const Value high = bound(2, "max")) x = minimum(x, high);
  return x;
}

Value leaky(Value x, Value slope) { return select(is_negative(x), x * slope, x); }

// Before opset 7 a vector holds a slope for each channel.
Value import_prelu(OnnxNode& node) {
  const Value x = node.input(0);
  const Value slope = node.input(1);
  const bool per_channel = node.opset() < 7 && slope.rank() == 1 && x.rank() > 2;
  return leaky(x, per_channel ? aligned_at(slope, 1, x.rank()) : slope);
}

Value selu(Value x, OnnxNode& node) {
  const bool is_old = node.opset() < 6;
  return elu(x, node.real("alpha", is_old ? 1.6732F : 1.67326319F)) *
         node.real("gamma", is_old ? 1.0507F : 1.05070102F);
}

Value celu(Value x, OnnxNode& node) {
  const double alpha = node.real("alpha", 1);
  return select(is_negative(x), expm1(x / scalar_like(x, alpha)) * alpha, x);
}

Value thresholded_relu(Value x, OnnxNode& node) {
  return select(less(scalar_like(x, node.real("alpha", 1)), x), x, scalar_like(x, 0));
}

// The attributes need not be whole numbers, even where the elements are.
Value import_shrink(OnnxNode& node) {
  const DType dtype = expect_dtype({node.input(0)}, Domain::kNumbers);
  const double bias = node.real("bias", 0);
  const bool is_whole = is_integer(dtype) && std::trunc(bias) == bias;
  const Value real =
      is_integer(dtype) ? cast(node.input(0), DType::float64) : widened(node.input(0));
  const Value x = is_whole ? node.input(0) : real;
  const Value shift =
      cast(cast(scalar_like(real, bias), is_whole ? DType::int64 : x.dtype()), x.dtype());
  const Value limit = scalar_like(real, node.real("lambd", 0.5F));
  const Value upper = select(less(limit, real), x - shift, scalar_like(x, 0));
  return cast(select(less(real, -limit), x + shift, upper), dtype);
}

Value hard_sigmoid(Value x, double alpha, double beta) {
  return emit("Clip", {x * alpha + beta}, {{"min", 0.0}, {"max", 1.0}});
}

Value import_gelu(OnnxNode& node) {
  const std::string approximation = node.text("approximate", "none");
  if (approximation != "none" && approximation != "tanh")
    invalid("unknown approximation '", approximation, "'");
  return emit(approximation == "tanh" ? "GeluTanh" : "Gelu", {node.input(0)});
}

}  // namespace

RuleTable elementwise_rules() {
  RuleTable rules = {
      {"Identity", [](OnnxNode& n) { return n.input(0); }},
      {"Reciprocal", [](OnnxNode& n) { return 1 / n.input(0); }},
      {"Sum", variadic("Add")},
      {"Min", variadic("Min")},
      {"Max", variadic("Max")},
      {"Mean", import_mean},
      {"Pow", import_pow},
      {"Mod", import_mod},
      {"BitShift", import_bit_shift},
      {"BitwiseAnd", same_as("And")},
      {"BitwiseOr", same_as("Or")},
      {"BitwiseXor", same_as("Xor")},
      {"BitwiseNot", same_as("Not")},
      {"LessOrEqual", same_as("LessEqual")},
      {"Greater", swapped("Less")},
      {"GreaterOrEqual", swapped("LessEqual")},
      {"IsNaN", [](OnnxNode& n) { return emit("Not", {equal(n.input(0), n.input(0))}); }},
      {"IsInf", import_is_inf},
      {"Where", same_as("Select")},
      {"Cast", import_cast},
      {"BitCast", import_bit_cast},
      {"CastLike", [](OnnxNode& n) { return convert(n, n.input(1).dtype()); }},
      {"Clip", import_clip},
      {"LeakyRelu",
       [](OnnxNode& n) {
         return leaky(n.input(0), scalar_like(n.input(0), n.real("alpha", 0.01F)));
       }},
      {"PRelu", import_prelu},
      {"HardSigmoid",
       [](OnnxNode& n) {
         return hard_sigmoid(n.input(0), n.real("alpha", 0.2F), n.real("beta", 0.5F));
       }},
      {"HardSwish",
       [](OnnxNode& n) { return n.input(0) * hard_sigmoid(n.input(0), 1.0 / 6, 0.5); }},
      {"Gelu", import_gelu},
      {"Elu", formula([](Value x, OnnxNode& n) { return elu(x, n.real("alpha", 1)); })},
      {"Selu", formula(selu)},
      {"Celu", formula(celu)},
      {"Softplus", formula<softplus>()},
      {"Softsign", formula([](Value x, OnnxNode& /*n*/) { return x / (abs(x) + 1); })},
      {"Mish", formula<mish>()},
      {"Swish", formula([](Value x, OnnxNode& n) { return swish(x, n.real("alpha", 1)); })},
      {"ThresholdedRelu", formula(thresholded_relu)},
      {"Shrink", import_shrink},
      {"Tan", formula<tan>()},
      {"Asin", formula<asin>()},
      {"Acos", formula<acos>()},
      {"Atan", formula<atan>()},
      {"Sinh", formula<sinh>()},
      {"Cosh", formula<cosh>()},
      {"Asinh", formula<asinh>()},
      {"Acosh", formula<acosh>()},
      {"Atanh", formula<atanh>()},
  };
  for (const char* op : {"Neg", "Abs", "Sign", "Not", "Floor", "Ceil", "Round", "Sqrt", "Exp",
                         "Log", "Tanh", "Erf", "Sin", "Cos", "Relu", "Sigmoid"}) {
    rules[op] = same_as(op);
  }
  for (const char* op : {"Add", "Sub", "Mul", "Div", "And", "Or", "Xor", "Equal", "Less"})
    rules[op] = binary(op);
  return rules;
}

}  // namespace tenon::onnx
