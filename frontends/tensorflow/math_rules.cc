// The elementwise ops: arithmetic, logic, casts and activations.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/ops/functions.h"
#include "frontends/tensorflow/operands.h"
#include "frontends/text_ops.h"

namespace tenon::tensorflow {
namespace {

auto same_as(const char* op) {
  return [op](TfNode& node) { return emit(op, node.inputs()); };
}

auto swapped(const char* op) {
  return [op](TfNode& node) { return emit(op, {node.input(1), node.input(0)}); };
}

auto unary(Value (*function)(Value)) {
  return [function](TfNode& node) { return function(node.input(0)); };
}

auto binary(Value (*function)(Value, Value)) {
  return [function](TfNode& node) { return function(node.input(0), node.input(1)); };
}

// A formula on floats, computed at least in float32 and rounded once.
auto formula(Value (*function)(Value)) {
  return [function](TfNode& node) {
    return cast(function(float_input(node, 0)), node.input(0).dtype());
  };
}

// 0 where the operand at `index` is, whatever the other.
auto unless_zero(size_t index, Value (*function)(Value, Value)) {
  return [=](TfNode& node) {
    const DType dtype = expect_dtype(node.inputs(), Domain::kAnalytic);
    const Value y = cast(function(widened(node.input(0)), widened(node.input(1))), dtype);
    return select(is_zero(node.input(index)), scalar_like(y, 0), y);
  };
}

Value product_of(Value a, Value b) { return a * b; }
Value quotient_of(Value a, Value b) { return a / b; }
Value square(Value x) { return x * x; }
Value real_part(Value x) { return cast(x, real_dtype(x.dtype())); }
Value rounded(Value x) { return is_integer(x.dtype()) ? x : emit("Round", {x}); }

Value import_add(TfNode& node) {
  if (node.input(0).dtype() == DType::string) return join_text({node.input(0), node.input(1)});
  return node.input(0) + node.input(1);
}

Value import_add_n(TfNode& node) {
  Value sum = widened(node.input(0));
  for (const Value term : node.any_inputs(1)) {
    expect_shape(term, "a term", sum.shape());
    sum = sum + widened(term);
  }
  return cast(sum, node.input(0).dtype());
}

Value squared_difference(Value a, Value b) {
  const Value difference = a - b;
  return difference * conjugate(difference);
}

Value truncated_quotient(Value a, Value b) {
  const Value q = a / b;
  return is_floating(q.dtype()) ? select(is_negative(q), emit("Ceil", {q}), emit("Floor", {q})) : q;
}

Value sign(Value x) {
  if (!is_complex(x.dtype())) return emit("Sign", {x});
  return select(is_zero(x), x, x / cast(abs(x), x.dtype()));
}

Value import_pow(TfNode& node) {
  const Value exponent = node.input(1);
  if (info(exponent.dtype()).kind == DTypeClass::kSigned &&
      scalar_literal(exponent).value_or(-1) < 0)
    node.require(negation(is_negative(exponent)), "an integer cannot have a negative power");
  return emit("Pow", {node.input(0), exponent});
}

// A count that is out of range is clamped.
auto shift(const char* op) {
  return [op](TfNode& node) {
    const Value count = node.input(1);
    const Value most = scalar_like(count, info(count.dtype()).bits - 1);
    return emit(op, {node.input(0), minimum(maximum(count, scalar_like(count, 0)), most)});
  };
}

// On request, shapes that do not broadcast are merely unequal.
Value import_equal(TfNode& node) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  if (node.flag("incompatible_shape_error", true)) return equal(a, b);
  for (int64_t axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    if (a.dim(axis) != 1 && b.dim(axis) != 1 &&
        !node.graph().assume_equal(a.dim(axis), b.dim(axis)))
      return node.graph().add_sizes({DType::bool_, {}}, {0});
  }
  return equal(a, b);
}

Value import_approximate_equal(TfNode& node) {
  expect_shape(node.input(1), "a second operand", node.input(0).shape());
  const Value distance = abs(node.input(0) - node.input(1));
  return less(distance, scalar_like(distance, node.real("tolerance", 1e-5F)));
}

// The condition is a scalar, a vector that chooses rows, or as large as the operands.
Value import_select(TfNode& node) {
  const Value condition = node.input(0);
  const Value a = node.input(1);
  expect_shape(node.input(2), "a second choice", a.shape());
  if (condition.rank() == 0) return select(condition, a, node.input(2));
  expect_shape(condition, "a condition",
               condition.rank() == 1 && a.rank() > 1 ? Shape{a.dim(0)} : a.shape());
  return select(leading(condition, a.rank()), a, node.input(2));
}

Value import_clip_by_value(TfNode& node) {
  const Value x = node.input(0);
  for (const Value bound : node.inputs(1)) {
    if (bound.rank() != 0) expect_shape(bound, "a bound", x.shape());
  }
  // For numbers in order, this is the form that becomes a Clip.
  const std::optional<double> low = scalar_literal(node.input(1));
  const std::optional<double> high = scalar_literal(node.input(2));
  if (low && high && *low < *high) return minimum(maximum(x, node.input(1)), node.input(2));
  return maximum(minimum(x, node.input(2)), node.input(1));
}

Value import_cast(TfNode& node) {
  const Value x = node.input(0);
  const DType to = node.dtype("DstT");
  const auto bits = [](DType dtype) { return info(real_dtype(dtype)).bits; };
  if (node.flag("Truncate") && is_floating(real_dtype(x.dtype())) && is_floating(real_dtype(to)) &&
      x.dtype() != to && bits(to) <= bits(x.dtype())) {
    unimplemented("Truncate is not supported from ", name(x.dtype()), " to ", name(to));
  }
  return cast(x, to);
}

Value bits_as(Value x, DType to) {
  return x.dtype() == to ? x : emit("BitCast", {x}, {{"to", to}});
}

DType unsigned_like(DType dtype) {
  const StatusOr<DType> found = as_dtype(cat("uint", info(dtype).bits));
  if (!found.ok() || info(dtype).bits < 8)
    unimplemented("the bits of ", name(dtype), " are not supported");
  return *found;
}

// Between widths, the last axis holds the parts of a wide element, the lowest first.
Value import_bitcast(TfNode& node) {
  const Value given = node.input(0);
  const DType to = node.dtype("type");
  const int from_bits = info(given.dtype()).bits;
  const int to_bits = info(to).bits;
  if (from_bits == to_bits) return bits_as(given, to);
  const Value x = bits_as(given, unsigned_like(given.dtype()));
  const DType word = unsigned_like(to);
  const int narrow = std::min(from_bits, to_bits);
  const int count = std::max(from_bits, to_bits) / narrow;
  const Value shifts =
      cast(iota(node.graph(), count) * narrow, from_bits > to_bits ? x.dtype() : word);
  if (from_bits > to_bits)
    return bits_as(cast(emit("ShiftRight", {expanded(x, x.rank()), shifts}), word), to);
  expect_rank_at_least(x, 1);
  const Shape shape = subshape(x.shape(), 0, x.rank() - 1);
  expect_shape(x, "parts", concatenated(shape, {count}));
  const Value whole = reduce(emit("ShiftLeft", {cast(x, word), shifts}), "sum", {x.rank() - 1});
  return bits_as(reshape(whole, shape), to);
}

// How many boundaries are not above each element.
Value import_bucketize(TfNode& node) {
  const Value given = node.input(0);
  const Value x = given.dtype() == DType::float64 ? given : cast(given, DType::float32);
  const auto boundaries = node.required<Reals>("boundaries");
  if (!std::ranges::is_sorted(boundaries)) invalid("the boundaries are not sorted");
  const Value edges = node.graph().add_constant(unwrap(Tensor::from_values(
      {std::ssize(boundaries)}, std::vector<float>(boundaries.begin(), boundaries.end()))));
  const Value passed = negation(less(expanded(x, x.rank()), cast(edges, x.dtype())));
  return reshape(reduce(cast(passed, DType::int32), "sum", {x.rank()}), x.shape());
}

Value relu6(Value x) {
  if (is_floating(x.dtype())) return emit("Clip", {x}, {{"min", 0.0}, {"max", 6.0}});
  return minimum(emit("Relu", {x}), scalar_like(x, 6));
}

Value import_leaky_relu(TfNode& node) {
  const Value x = node.input(0);
  return select(is_negative(x), x * node.real("alpha", 0.2F), x);
}

// Winitzki's estimate, which is good to three digits, and then Halley's method. Near 1 the miss is
// measured by erfc, which does not cancel there.
Value erfinv(Value x) {
  using std::numbers::pi;
  constexpr double kA = 0.147;
  const Value size = abs(x);
  const Value rest = -size + 1;
  const Value logarithm = log(rest * (size + 1));
  const Value t = logarithm * 0.5 + 2 / (pi * kA);
  Value y = sqrt(emit("Relu", {sqrt(t * t - logarithm * (1 / kA)) - t}));
  for (int i = 0; i < (x.dtype() == DType::float64 ? 3 : 2); ++i) {
    const Value miss = select(less(size, rest), size - emit("Erf", {y}), emit("Erfc", {y}) - rest);
    const Value step = miss * exp(y * y) * (std::sqrt(pi) / 2);
    y = y + step / (-(y * step) + 1);
  }
  return select(is_zero(rest), scalar_like(x, HUGE_VAL), y) * emit("Sign", {x});
}

Value selu(Value x) { return elu(x, 1.6732632423543772) * 1.0507009873554805; }

}  // namespace

RuleTable math_rules() {
  RuleTable rules = {
      {"Add", import_add},
      {"AddV2", same_as("Add")},
      {"AddN", import_add_n},
      {"RealDiv", same_as("Div")},
      {"TruncateDiv", binary(truncated_quotient)},
      {"FloorDiv", binary(floored_quotient)},
      {"Mod", same_as("Rem")},
      {"TruncateMod", same_as("Rem")},
      {"FloorMod", binary(floored_remainder)},
      {"Pow", import_pow},
      {"Minimum", same_as("Min")},
      {"Maximum", same_as("Max")},
      {"ClipByValue", import_clip_by_value},
      {"SquaredDifference", binary(squared_difference)},
      {"MulNoNan", unless_zero(1, product_of)},
      {"DivNoNan", unless_zero(1, quotient_of)},
      {"Xdivy", unless_zero(0, quotient_of)},
      {"Xlogy", unless_zero(0, [](Value a, Value b) { return a * log(b); })},
      {"Xlog1py", unless_zero(0, [](Value a, Value b) { return a * log1p(b); })},
      {"Atan2",
       [](TfNode& n) {
         return cast(atan2(float_input(n, 0), float_input(n, 1)), n.input(0).dtype());
       }},

      {"Square", unary(square)},
      {"Inv", unary([](Value x) { return 1 / x; })},
      {"Reciprocal", unary([](Value x) { return 1 / x; })},
      {"Rsqrt", unary([](Value x) { return cast(1 / sqrt(widened(x)), x.dtype()); })},
      {"Sign", unary(sign)},
      {"Round", unary(rounded)},
      {"Rint", unary(rounded)},
      {"Expm1", formula(expm1)},
      {"Log1p", formula(log1p)},
      {"Erfinv", formula(erfinv)},
      {"Tan", formula(tan)},
      {"Asin", formula(asin)},
      {"Acos", formula(acos)},
      {"Atan", formula(atan)},
      {"Sinh", formula(sinh)},
      {"Cosh", formula(cosh)},
      {"Asinh", formula(asinh)},
      {"Acosh", formula(acosh)},
      {"Atanh", formula(atanh)},

      {"ComplexAbs", same_as("Abs")},
      {"Real", unary(real_part)},
      {"Conj", unary(conjugate)},
      {"Angle", unary([](Value x) { return atan2(emit("Imag", {x}), real_part(x)); })},

      {"Equal", import_equal},
      {"NotEqual", [](TfNode& n) { return negation(import_equal(n)); }},
      {"ApproximateEqual", import_approximate_equal},
      {"Greater", swapped("Less")},
      {"GreaterEqual", swapped("LessEqual")},
      {"IsNan", unary([](Value x) { return negation(equal(x, x)); })},
      {"IsInf", unary([](Value x) { return equal(abs(x), scalar_like(x, HUGE_VAL)); })},
      {"IsFinite", unary(is_finite)},
      {"LogicalAnd", same_as("And")},
      {"LogicalOr", same_as("Or")},
      {"LogicalNot", same_as("Not")},
      {"BitwiseAnd", same_as("And")},
      {"BitwiseOr", same_as("Or")},
      {"BitwiseXor", same_as("Xor")},
      {"Invert", same_as("Not")},
      {"LeftShift", shift("ShiftLeft")},
      {"RightShift", shift("ShiftRight")},
      {"Select", import_select},
      {"SelectV2", same_as("Select")},

      {"Cast", import_cast},
      {"Bitcast", import_bitcast},
      {"Bucketize", import_bucketize},

      {"Relu6", unary(relu6)},
      {"LeakyRelu", import_leaky_relu},
      {"Elu", formula([](Value x) { return elu(x, 1); })},
      {"Selu", formula(selu)},
      {"Softplus", formula(softplus)},
      {"Softsign", formula([](Value x) { return x / (abs(x) + 1); })},
  };
  for (const char* op : {"Neg",  "Abs",     "Floor", "Ceil", "Sqrt", "Exp",  "Log",
                         "Tanh", "Erf",     "Erfc",  "Sin",  "Cos",  "Relu", "Sigmoid",
                         "Imag", "Complex", "Sub",   "Mul",  "Div",  "Less", "LessEqual"}) {
    rules.emplace(op, same_as(op));
  }
  return rules;
}

}  // namespace tenon::tensorflow
