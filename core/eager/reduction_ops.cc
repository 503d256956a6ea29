// The public ops that combine elements: products and reductions.
#include "core/eager/operands.h"
#include "core/ops/checks.h"
#include "core/ops/indices.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

using Result = StatusOr<Tensor>;
using In = const TensorLike&;
using Axes = const std::optional<Ints>&;

// The params are `keepdims` and then the axes.
template <Value (*reduction)(Value x, const Ints& axes)>
Value reduced(const RuleCall& call) {
  const Value x = call.in[0];
  const Ints axes = normalize_axes({call.params.begin() + 1, call.params.end()}, x.rank());
  Ints sorted = axes;
  std::ranges::sort(sorted);
  const Value result = reduction(x, sorted);
  return call.params[0] != 0 ? result : reshape(result, without_axes(x.shape(), axes));
}

template <Value (*reduction)(Value x, const Ints& axes)>
Result reduce_with(const char* name, In x, Axes axes, bool keepdims) {
  return catching([&] {
    const Tensor tensor = tensor_of(x);
    Ints params = axes.value_or(axis_range(0, tensor.rank()));
    params.insert(params.begin(), keepdims ? 1 : 0);
    return dispatch({name, reduced<reduction>}, {&tensor, 1}, params);
  });
}

Value sum_of(Value x, const Ints& axes) { return cast(reduce(widened(x), "sum", axes), x.dtype()); }
Value product_of(Value x, const Ints& axes) {
  return cast(reduce(widened(x), "prod", axes), x.dtype());
}
Value least_of(Value x, const Ints& axes) { return reduce(x, "min", axes); }
Value greatest_of(Value x, const Ints& axes) { return reduce(x, "max", axes); }

// A narrow integer type could hold neither the sum nor the count.
Value mean_of(Value x, const Ints& axes) {
  const bool is_narrow =
      (is_integer(x.dtype()) || is_quantized(x.dtype())) && info(x.dtype()).bits < 64;
  return cast(mean(is_narrow ? cast(x, DType::int64) : x, axes), x.dtype());
}

template <Value (*reduction)(Value x, const Ints& axes)>
Value of_booleans(Value x, const Ints& axes) {
  if (x.dtype() != DType::bool_) invalid("expected bool, got ", name(x.dtype()));
  return reduction(x, axes);
}

int64_t axis_of(const RuleCall& call) { return normalize_axis(call.params[0], call.in[0].rank()); }

Value first_position_of(const RuleCall& call, const char* kind) {
  const Value x = call.in[0];
  const int64_t axis = axis_of(call);
  return reshape(arg_extreme(x, kind, axis), without_axes(x.shape(), {axis}));
}

}  // namespace

Result matmul(In a, In b, bool transpose_a, bool transpose_b) {
  const auto build = [](const RuleCall& c) {
    return emit("MatMul", c.in,
                {{"transpose_a", c.params[0] != 0}, {"transpose_b", c.params[1] != 0}});
  };
  return call_op({"MatMul", build}, {transpose_a ? 1 : 0, transpose_b ? 1 : 0}, a, b);
}

Result reduce_sum(In x, Axes axes, bool keepdims) {
  return reduce_with<sum_of>("Sum", x, axes, keepdims);
}
Result reduce_prod(In x, Axes axes, bool keepdims) {
  return reduce_with<product_of>("Prod", x, axes, keepdims);
}
Result reduce_min(In x, Axes axes, bool keepdims) {
  return reduce_with<least_of>("Min", x, axes, keepdims);
}
Result reduce_max(In x, Axes axes, bool keepdims) {
  return reduce_with<greatest_of>("Max", x, axes, keepdims);
}
Result reduce_mean(In x, Axes axes, bool keepdims) {
  return reduce_with<mean_of>("Mean", x, axes, keepdims);
}
Result reduce_all(In x, Axes axes, bool keepdims) {
  return reduce_with<of_booleans<least_of>>("All", x, axes, keepdims);
}
Result reduce_any(In x, Axes axes, bool keepdims) {
  return reduce_with<of_booleans<greatest_of>>("Any", x, axes, keepdims);
}

Result argmax(In x, int axis) {
  const auto build = [](const RuleCall& c) { return first_position_of(c, "max"); };
  return call_op({"ArgMax", build}, {axis}, x);
}
Result argmin(In x, int axis) {
  const auto build = [](const RuleCall& c) { return first_position_of(c, "min"); };
  return call_op({"ArgMin", build}, {axis}, x);
}

Result cumsum(In x, int axis) {
  const auto build = [](const RuleCall& c) {
    return emit("Scan", c.in, {{"kind", "sum"}, {"axis", axis_of(c)}});
  };
  return call_op({"Cumsum", build}, {axis}, x);
}

Result softmax(In x, int axis) {
  const auto build = [](const RuleCall& c) {
    return emit("Softmax", c.in, {{"axis", axis_of(c)}});
  };
  return call_op({"Softmax", build}, {axis}, x);
}

Result log_softmax(In x, int axis) {
  const auto build = [](const RuleCall& c) {
    return emit("LogSoftmax", c.in, {{"axis", axis_of(c)}});
  };
  return call_op({"LogSoftmax", build}, {axis}, x);
}

}  // namespace tenon
