// Activation functions: elementwise composites that libraries know by name.
#include <cmath>
#include <numbers>
#include <utility>

#include "core/ops/checks.h"
#include "core/ops/op_def.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

template <Domain domain>
Types infer_activation(const Node& node) {
  expect_dtype(node.inputs, domain);
  return {node.inputs[0].type()};
}

Values relu(const Values& in, const Attrs& /*attrs*/) {
  return {maximum(in[0], scalar_like(in[0], 0))};
}

Values clip(const Values& in, const Attrs& attrs) {
  const Value low = scalar_like(in[0], attrs.get<double>("min"));
  const Value high = scalar_like(in[0], attrs.get<double>("max"));
  return {minimum(maximum(in[0], low), high)};
}

Values sigmoid(const Values& in, const Attrs& /*attrs*/) {
  return {cast(1 / (exp(-widened(in[0])) + 1), in[0].dtype())};
}

Values swish(const Values& in, const Attrs& /*attrs*/) {
  const Value x = widened(in[0]);
  return {cast(x / (exp(-x) + 1), in[0].dtype())};
}

Values gelu(const Values& in, const Attrs& /*attrs*/) {
  const Value x = widened(in[0]);
  const Value erf = emit("Erf", {x * (1 / std::numbers::sqrt2)});
  return {cast(x * 0.5 * (erf + 1), in[0].dtype())};
}

Values gelu_tanh(const Values& in, const Attrs& /*attrs*/) {
  const Value x = widened(in[0]);
  const Value inner = (x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi);
  return {cast(x * 0.5 * (tanh(inner) + 1), in[0].dtype())};
}

// erfc(x) = exp(-x^2) * g(u) / (1 + 2x) for x >= 0, where g is smooth and near 1 for u in [-1, 1].
// Past kErfcLimit, erfc is 0 in every type.
constexpr double kErfcLimit = 28;
constexpr double kErfcPole = 4;
constexpr double kErfcSlope =
    2 * (kErfcLimit + kErfcPole) / kErfcLimit;  // u = slope * x / (x + pole) - 1

// The Chebyshev series that meets g at `count` points. A long double has the range for its factors.
std::vector<double> erfc_series(int count) {
  std::vector<long double> sums(count);
  for (int point = 0; point < count; ++point) {
    const long double angle = std::numbers::pi_v<long double> * (point + 0.5L) / count;
    const long double x = kErfcPole / (kErfcSlope / (std::cos(angle) + 1) - 1);
    const long double g = std::erfc(x) * std::exp(x * x) * (1 + 2 * x);
    for (int k = 0; k < count; ++k) sums[k] += g * std::cos(k * angle) * (k == 0 ? 1 : 2) / count;
  }
  return {sums.begin(), sums.end()};
}

// Unlike 1 - erf(x), it keeps its relative accuracy as it nears 0.
Values complementary_erf(const Values& in, const Attrs& /*attrs*/) {
  const Value x = widened(in[0]);
  const Value size = minimum(abs(x), scalar_like(x, kErfcLimit));
  const Value u = size * kErfcSlope / (size + kErfcPole) - 1;
  const std::vector<double> series = erfc_series(x.dtype() == DType::float64 ? 24 : 11);
  // Clenshaw's recurrence.
  const Value twice = u + u;
  Value next = scalar_like(x, series.back());
  Value after = scalar_like(x, 0);
  for (size_t k = series.size() - 2; k > 0; --k)
    after = std::exchange(next, twice * next - after + series[k]);
  const Value g = u * next - after + series[0];
  // The rounding of x^2 would be magnified, so it is split into an exact square and a small rest.
  const Value head = emit("Floor", {size * 128}) * (1.0 / 128);
  const Value tail = g / (size * 2 + 1) * exp((head - size) * (head + size)) * exp(-(head * head));
  return {cast(select(less(x, scalar_like(x, 0)), -tail + 2, tail), in[0].dtype())};
}

template <Domain domain = Domain::kFloats>
OpDef activation(const char* name, decltype(OpDef::decompose) decompose,
                 const std::vector<AttrDef>& attrs = {}) {
  return {.name = name,
          .attrs = attrs,
          .traits = kElementwise | kActivation,
          .infer = infer_activation<domain>,
          .decompose = decompose};
}

}  // namespace

std::vector<OpDef> activation_ops() {
  return {
      activation<Domain::kNumbers>("Relu", relu),
      activation("Clip", clip, {required<double>("min"), required<double>("max")}),
      activation("Sigmoid", sigmoid),
      activation("Swish", swish),
      activation("Gelu", gelu),
      activation("GeluTanh", gelu_tanh),
      {.name = "Erfc",
       .traits = kElementwise,
       .infer = infer_activation<Domain::kFloats>,
       .decompose = complementary_erf},
  };
}

}  // namespace tenon
