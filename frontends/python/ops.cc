// The ops of tenon/ops.h. That header says what they do.
#include "tenon/ops.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "frontends/python/conversion.h"

namespace tenon::python {
namespace {

using nb::literals::operator""_a;  // NOLINT(misc-unused-using-decls)
using Result = StatusOr<Tensor>;
using In = const TensorLike&;
using Axes = std::optional<std::variant<int64_t, Ints>>;

template <typename Function>
using Table = std::initializer_list<std::pair<const char*, Function*>>;

std::optional<Ints> to_axes(const Axes& axes) {
  if (!axes) return std::nullopt;
  const auto* one = std::get_if<int64_t>(&*axes);
  return one != nullptr ? Ints{*one} : std::get<Ints>(*axes);
}

// Runs an op on one tensor, and on parameters that are converted already.
template <typename Op, typename... Parameters>
Tensor on(nb::handle x, Op* op, const Parameters&... parameters) {
  const TensorLike operand = to_operand(x);
  return run_op([&] { return op(operand, parameters...); });
}

void bind_elementwise(nb::module_& module) {
  for (const auto& [name, op] : Table<Result(In)>{{"abs", abs},
                                                  {"ceil", ceil},
                                                  {"conj", conj},
                                                  {"cos", cos},
                                                  {"erf", erf},
                                                  {"exp", exp},
                                                  {"floor", floor},
                                                  {"identity", identity},
                                                  {"imag", imag},
                                                  {"invert", invert},
                                                  {"is_nan", is_nan},
                                                  {"log", log},
                                                  {"logical_not", logical_not},
                                                  {"negative", negative},
                                                  {"ones_like", ones_like},
                                                  {"real", real},
                                                  {"relu", relu},
                                                  {"round", round},
                                                  {"rsqrt", rsqrt},
                                                  {"shape", shape},
                                                  {"sigmoid", sigmoid},
                                                  {"sign", sign},
                                                  {"sin", sin},
                                                  {"sqrt", sqrt},
                                                  {"square", square},
                                                  {"tanh", tanh},
                                                  {"zeros_like", zeros_like}}) {
    module.def(
        name, [op = op](const AnyTensor& x) { return on(x, op); }, "x"_a);
  }
  for (const auto& [name, op] : Table<Result(In, In)>{{"add", add},
                                                      {"bitwise_and", bitwise_and},
                                                      {"bitwise_or", bitwise_or},
                                                      {"bitwise_xor", bitwise_xor},
                                                      {"complex", complex},
                                                      {"divide", divide},
                                                      {"equal", equal},
                                                      {"floordiv", floordiv},
                                                      {"floormod", floormod},
                                                      {"greater", greater},
                                                      {"greater_equal", greater_equal},
                                                      {"less", less},
                                                      {"less_equal", less_equal},
                                                      {"logical_and", logical_and},
                                                      {"logical_or", logical_or},
                                                      {"logical_xor", logical_xor},
                                                      {"maximum", maximum},
                                                      {"minimum", minimum},
                                                      {"multiply", multiply},
                                                      {"not_equal", not_equal},
                                                      {"pow", pow},
                                                      {"subtract", subtract}}) {
    module.def(
        name,
        [op = op](const AnyTensor& x, const AnyTensor& y) {
          const auto operands = to_operands(x, y);
          return run_op([&] { return op(operands[0], operands[1]); });
        },
        "x"_a, "y"_a);
  }
  module.def(
      "cast",
      [](const AnyTensor& x, const AnyDType& dtype) { return on(x, cast, to_dtype(dtype)); }, "x"_a,
      "dtype"_a);
  module.def(
      "gelu", [](const AnyTensor& x, bool approximate) { return on(x, gelu, approximate); }, "x"_a,
      "approximate"_a = false);
  module.def(
      "clip_by_value",
      [](const AnyTensor& t, const AnyTensor& low, const AnyTensor& high) {
        const auto operands = to_operands(t, low, high);
        return run_op([&] { return clip_by_value(operands[0], operands[1], operands[2]); });
      },
      "t"_a, "clip_value_min"_a, "clip_value_max"_a);
  module.def(
      "where",
      [](const AnyTensor& condition, const AnyTensor& x, const AnyTensor& y) {
        const auto choices = to_operands(x, y);
        return on(condition, where, choices[0], choices[1]);
      },
      "condition"_a, "x"_a, "y"_a);
}

void bind_reductions(nb::module_& module) {
  for (const auto& [name, op] :
       Table<Result(In, const std::optional<Ints>&, bool)>{{"reduce_all", reduce_all},
                                                           {"reduce_any", reduce_any},
                                                           {"reduce_max", reduce_max},
                                                           {"reduce_mean", reduce_mean},
                                                           {"reduce_min", reduce_min},
                                                           {"reduce_prod", reduce_prod},
                                                           {"reduce_sum", reduce_sum}}) {
    module.def(
        name,
        [op = op](const AnyTensor& x, const Axes& axis, bool keepdims) {
          return on(x, op, to_axes(axis), keepdims);
        },
        "input_tensor"_a, "axis"_a = nb::none(), "keepdims"_a = false);
  }
  const auto along_axis = [&](const char* name, Result (*op)(In, int), const char* operand,
                              int default_axis) {
    module.def(
        name,
        [op, default_axis](const AnyTensor& x, std::optional<int> axis) {
          return on(x, op, axis.value_or(default_axis));
        },
        nb::arg(operand), "axis"_a = nb::none());
  };
  along_axis("argmax", argmax, "input", 0);
  along_axis("argmin", argmin, "input", 0);
  along_axis("cumsum", cumsum, "x", 0);
  along_axis("softmax", softmax, "logits", -1);
  along_axis("log_softmax", log_softmax, "logits", -1);
  module.def(
      "matmul",
      [](const AnyTensor& a, const AnyTensor& b, bool transpose_a, bool transpose_b) {
        const auto operands = to_operands(a, b);
        return run_op([&] { return matmul(operands[0], operands[1], transpose_a, transpose_b); });
      },
      "a"_a, "b"_a, "transpose_a"_a = false, "transpose_b"_a = false);
}

Tensor join_values(Result (*op)(const std::vector<TensorLike>&, int),
                   const std::vector<AnyTensor>& values, int axis) {
  const DType hint = leading_dtype(std::vector<nb::handle>(values.begin(), values.end()));
  std::vector<TensorLike> operands;
  operands.reserve(values.size());
  for (const AnyTensor& value : values) operands.push_back(to_operand(value, hint));
  return run_op([&] { return op(operands, axis); });
}

void bind_movement(nb::module_& module) {
  module.def(
      "guarantee_const",
      [](const AnyTensor& input, const std::optional<std::string>& name) {
        return on(input, guarantee_const, name.value_or(""));
      },
      "input"_a, "name"_a = nb::none(),
      "Returns `input`, with the promise that it is the same in every call of the function that "
      "is\n"
      "being traced. Work that depends only on such values is done once, and again only when "
      "another\n"
      "tensor is passed.");
  module.def(
      "reshape",
      [](const AnyTensor& x, const AnyShape& shape) { return on(x, reshape, to_sizes(shape)); },
      "tensor"_a, "shape"_a);
  module.def(
      "broadcast_to",
      [](const AnyTensor& x, const AnyShape& shape) {
        return on(x, broadcast_to, to_sizes(shape));
      },
      "input"_a, "shape"_a);
  module.def(
      "expand_dims", [](const AnyTensor& x, int axis) { return on(x, expand_dims, axis); },
      "input"_a, "axis"_a);
  module.def(
      "squeeze", [](const AnyTensor& x, const Axes& axis) { return on(x, squeeze, to_axes(axis)); },
      "input"_a, "axis"_a = nb::none());
  module.def(
      "transpose",
      [](const AnyTensor& x, const std::optional<Ints>& perm) { return on(x, transpose, perm); },
      "a"_a, "perm"_a = nb::none());
  module.def(
      "concat",
      [](const std::vector<AnyTensor>& values, int axis) {
        return join_values(concat, values, axis);
      },
      "values"_a, "axis"_a);
  module.def(
      "stack",
      [](const std::vector<AnyTensor>& values, int axis) {
        return join_values(stack, values, axis);
      },
      "values"_a, "axis"_a = 0);
  module.def(
      "gather",
      [](const AnyTensor& params, const AnyTensor& indices, int axis) {
        return on(params, gather, to_operand(indices), axis);
      },
      "params"_a, "indices"_a, nb::kw_only(), "axis"_a = 0);
  module.def(
      "pad",
      [](const AnyTensor& x, const std::vector<std::pair<int64_t, int64_t>>& paddings,
         const AnyTensor& fill) {
        const TensorLike operand = to_operand(x);
        const TensorLike value = fill.is_none() ? TensorLike(0) : to_operand(fill, operand.dtype());
        return run_op([&] { return pad(operand, paddings, value); });
      },
      "tensor"_a, "paddings"_a, nb::kw_only(), "constant_values"_a = nb::none());
  using Item = std::tuple<int, std::optional<int64_t>, std::optional<int64_t>, int64_t>;
  module.def("strided_slice", [](const Tensor& x, const std::vector<Item>& items) {
    std::vector<Subscript> subscripts;
    subscripts.reserve(items.size());
    for (const auto& [kind, start, stop, step] : items)
      subscripts.push_back({start, stop, step, static_cast<Subscript::Kind>(kind)});
    return run_op([&] { return strided_slice(x, subscripts); });
  });
}

void bind_creation(nb::module_& module) {
  for (const auto& [name, op] :
       Table<Result(const ShapeLike&, DType)>{{"zeros", zeros}, {"ones", ones}}) {
    module.def(
        name,
        [op = op](const AnyShape& shape, const AnyDType& dtype) {
          const ShapeLike sizes = to_sizes(shape);
          const DType type = to_dtype(dtype);
          return run_op([&] { return op(sizes, type); });
        },
        "shape"_a, "dtype"_a = "float32");
  }
  module.def(
      "fill",
      [](const AnyShape& dims, const AnyTensor& value) {
        const ShapeLike sizes = to_sizes(dims);
        const TensorLike operand = to_operand(value);
        return run_op([&] { return fill(sizes, operand); });
      },
      "dims"_a, "value"_a);
  module.def(
      "range",
      [](const AnyTensor& start, const AnyTensor& limit, const AnyTensor& delta,
         const AnyDType& dtype) {
        const nb::int_ zero(0);
        const std::array<nb::handle, 3> bounds = {limit.is_none() ? zero.ptr() : start.ptr(),
                                                  limit.is_none() ? start : limit, delta};
        const DType hint = dtype.is_none() ? leading_dtype(bounds) : to_dtype(dtype);
        std::vector<TensorLike> operands;
        operands.reserve(bounds.size());
        for (const nb::handle bound : bounds) operands.push_back(to_operand(bound, hint));
        return run_op([&] {
          if (!dtype.is_none()) {
            for (TensorLike& operand : operands) operand = cast(operand, hint);
          }
          return range(operands[0], operands[1], operands[2]);
        });
      },
      "start"_a, "limit"_a = nb::none(), "delta"_a = 1, "dtype"_a = nb::none());
}

}  // namespace

void bind_ops(nb::module_& module) {
  bind_creation(module);
  bind_elementwise(module);
  bind_movement(module);
  bind_reductions(module);
  module.def(
      "release_memory", [] { without_gil(release_memory); },
      "Frees what eager ops and functions keep for later calls.");
}

}  // namespace tenon::python
