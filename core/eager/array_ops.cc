// The public ops that make tensors or move their elements.
#include <algorithm>

#include "core/eager/operands.h"
#include "core/elements.h"
#include "core/ops/arrays.h"
#include "core/ops/checks.h"
#include "core/ops/guarantee.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

using Result = StatusOr<Tensor>;
using In = const TensorLike&;

// For ops whose second operand is a shape.
Result with_sizes(const OpRule& rule, In x, const ShapeLike& shape) {
  return catching([&] {
    const Tensor sizes = unwrap(shape.to_tensor());
    // Reading the length ties a trace to it, since it is the rank of the result.
    if (sizes.rank() != 1 || sizes.dim(0) < 0 || sizes.dim(0) > kMaxRank ||
        (sizes.dtype() != DType::int32 && sizes.dtype() != DType::int64)) {
      invalid(rule.name, ": expected a shape of up to ", kMaxRank, " int32 or int64 sizes, got ",
              type_string(sizes));
    }
    return dispatch(rule, std::array{tensor_of(x), sizes});
  });
}

Value broadcast_to_sizes(const RuleCall& call) {
  return broadcast(call.in[0], call.graph.read_sizes(call.in[1], call.key));
}

Value reshape_to_sizes(const RuleCall& call) {
  Shape shape = call.graph.read_sizes(call.in[1], call.key);
  if (const auto open = std::ranges::find(shape, Dim(-1)); open != shape.end()) {
    const Shape asked = shape;
    *open = 1;
    const Dim total = product(call.in[0].shape());
    const Dim others = product(shape);
    if (std::ranges::count(shape, Dim(-1)) > 0 || !call.graph.assume_at_most(1, others) ||
        !call.graph.assume_equal(floor_div(total, others) * others, total)) {
      invalid("cannot reshape ", to_string(call.in[0].shape()), " to ", to_string(asked));
    }
    *open = floor_div(total, others);
  }
  return reshape(call.in[0], shape);
}

Value with_unit_axis(Value x, int64_t axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + normalize_axis(axis, x.rank() + 1), 1);
  return reshape(x, shape);
}

Value without_unit_axes(const RuleCall& call) {
  return squeezed(call.in[0], normalize_axes(call.params, call.in[0].rank()));
}

Value transposed(const RuleCall& call) {
  Ints perm = call.params;
  for (int64_t& axis : perm) axis = normalize_axis(axis, call.in[0].rank());
  return emit("Transpose", call.in, {{"perm", perm}});
}

Value joined(const Values& values, int64_t axis) {
  return emit("Concat", values, {{"axis", normalize_axis(axis, values[0].rank())}});
}

Value stacked(const RuleCall& call) {
  Values slabs;
  for (const Value x : call.in) {
    expect_shape(x, "a value", call.in[0].shape());
    slabs.push_back(with_unit_axis(x, call.params[0]));
  }
  return joined(slabs, call.params[0]);
}

Result join_with(const OpRule& rule, const std::vector<TensorLike>& values, int axis) {
  return catching([&] {
    if (values.empty()) invalid(rule.name, ": expected at least one value");
    std::vector<const TensorLike*> pointers;
    pointers.reserve(values.size());
    for (const TensorLike& value : values) pointers.push_back(&value);
    const DType dtype = common_dtype(pointers);
    std::vector<Tensor> tensors;
    tensors.reserve(values.size());
    for (const TensorLike& value : values) tensors.push_back(tensor_of(value, dtype));
    return dispatch(rule, tensors, {axis});
  });
}

Value padded(const RuleCall& call) {
  Shape low;
  Shape high;
  for (size_t i = 0; i < call.params.size(); ++i)
    (i % 2 == 0 ? low : high).emplace_back(call.params[i]);
  expect_length("paddings", std::ssize(low), call.in[0].rank());
  return emit("Pad", call.in, {{"low", low}, {"high", high}});
}

// Zero, or an empty string.
Result zero_of(DType dtype) {
  return dtype == DType::string ? Tensor::allocate(dtype, {}) : TensorLike(0).to_tensor(dtype);
}

Result fill_like(In x, const Result& value) {
  const auto build = [](const RuleCall& c) { return broadcast(c.in[1], c.in[0].shape()); };
  return call_op({"FillLike", build}, {}, x, TensorLike(value));
}

Value counted_steps(const RuleCall& call) {
  const Value start = call.in[0];
  const DType dtype = start.dtype();
  const DType wide = is_floating(dtype) ? DType::float64 : DType::int64;
  const Value steps = cast(iota(call.graph, call.graph.read_sizes(call.in[2], call.key)[0]), wide);
  return cast(cast(start, wide) + steps * cast(call.in[1], wide), dtype);
}

}  // namespace

Result constant(In value, DType dtype) {
  if (value.tensor() == nullptr || dtype == DType::invalid) return value.to_tensor(dtype);
  return cast(value, dtype);
}

Result fill(const ShapeLike& dims, In value) {
  if (const Tensor* tensor = value.tensor(); tensor != nullptr && tensor->rank() != 0) {
    return absl::InvalidArgumentError("Fill: expected a scalar, got " + type_string(*tensor));
  }
  return with_sizes({"Fill", broadcast_to_sizes}, value, dims);
}

Result zeros(const ShapeLike& shape, DType dtype) { return fill(shape, zero_of(dtype)); }
Result ones(const ShapeLike& shape, DType dtype) { return fill(shape, constant(1, dtype)); }
Result zeros_like(In x) { return fill_like(x, zero_of(x.dtype())); }
Result ones_like(In x) { return fill_like(x, constant(1, x.dtype())); }

Result range(In start, In limit, In delta) {
  return catching([&] {
    const auto bounds = of_one_type(start, limit, delta);
    const auto& [first, end, step] = bounds;
    for (const Tensor& bound : bounds) {
      if (bound.rank() != 0 || bound.dtype() != first.dtype() ||
          !(is_floating(bound.dtype()) || is_integer(bound.dtype()))) {
        invalid("Range: expected real scalars of one type, got ",
                join(bounds, [](const Tensor& t) { return type_string(t); }));
      }
    }
    if (!step.is_symbolic() && element_as_double(step, 0) == 0)
      invalid("Range: delta must not be 0");
    const DType wide = is_floating(first.dtype()) ? DType::float64 : DType::int64;
    // In the operands' own precision, as TensorFlow counts.
    const Result steps = wide == DType::float64
                             ? ceil((end - first) / step)
                             : -floordiv(cast(first, wide) - cast(end, wide), cast(step, wide));
    const Tensor count = unwrap(maximum(cast(steps, DType::int64), 0));
    return dispatch({"Range", counted_steps}, std::array{first, step, count});
  });
}

Result guarantee_const(In input, const std::string& name) {
  const auto build = [](const RuleCall& c) { return guarantee_const(c.in[0]); };
  return catching([&] {
    return dispatch({"GuaranteeConst", build, true}, of_one_type(input), {},
                    name.empty() ? "guarantee_const" : name);
  });
}

Result identity(In x) {
  return call_op({"Identity", [](const RuleCall& c) { return c.in[0]; }, true}, {}, x);
}

Result reshape(In x, const ShapeLike& shape) {
  return with_sizes({"Reshape", reshape_to_sizes, true}, x, shape);
}

Result expand_dims(In x, int axis) {
  const auto build = [](const RuleCall& c) { return with_unit_axis(c.in[0], c.params[0]); };
  return call_op({"ExpandDims", build, true}, {axis}, x);
}

Result squeeze(In x, const std::optional<Ints>& axes) {
  Ints chosen = axes.value_or(Ints());
  const bool all = chosen.empty();
  for (int axis = 0; all && x.tensor() != nullptr && axis < x.tensor()->rank(); ++axis) {
    const int64_t size = x.tensor()->dim(axis);
    if (size < 0)
      return absl::InvalidArgumentError("Squeeze: the shape depends on data, so give the axes");
    if (size == 1) chosen.push_back(axis);
  }
  return call_op({"Squeeze", without_unit_axes, true}, chosen, x);
}

Result shape(In x) {
  const auto build = [](const RuleCall& c) {
    return cast(c.graph.add_sizes({DType::int64, {c.in[0].rank()}}, c.in[0].shape()), DType::int32);
  };
  return call_op({"Shape", build}, {}, x);
}

Result transpose(In x, const std::optional<Ints>& perm) {
  Ints reversed = axis_range(0, x.tensor() != nullptr ? x.tensor()->rank() : 0);
  std::ranges::reverse(reversed);
  return call_op({"Transpose", transposed}, perm.value_or(reversed), x);
}

Result broadcast_to(In x, const ShapeLike& shape) {
  return with_sizes({"BroadcastTo", broadcast_to_sizes}, x, shape);
}

Result concat(const std::vector<TensorLike>& values, int axis) {
  return join_with({"Concat", [](const RuleCall& c) { return joined(c.in, c.params[0]); }}, values,
                   axis);
}

Result stack(const std::vector<TensorLike>& values, int axis) {
  return join_with({"Stack", stacked}, values, axis);
}

Result gather(In params, In indices, int axis) {
  const auto build = [](const RuleCall& c) {
    return gather(c.in[0], c.in[1], normalize_axis(c.params[0], c.in[0].rank()));
  };
  return catching([&] {
    return dispatch({"Gather", build}, std::array{tensor_of(params), tensor_of(indices)}, {axis});
  });
}

Result pad(In x, const std::vector<std::pair<int64_t, int64_t>>& paddings, In constant_values) {
  Ints amounts;
  for (const auto& [before, after] : paddings) amounts.insert(amounts.end(), {before, after});
  const bool pads_strings = x.dtype() == DType::string && constant_values.tensor() == nullptr;
  return call_op({"Pad", padded}, amounts, x,
                 pads_strings ? zero_of(DType::string) : constant_values);
}

Result where(In condition, In x, In y) {
  return catching([&] {
    const auto [chosen, otherwise] = of_one_type(x, y);
    return dispatch({"Select"}, std::array{tensor_of(condition), chosen, otherwise});
  });
}

}  // namespace tenon
