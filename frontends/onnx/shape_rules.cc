// The ops that make tensors from nothing or from shapes, and those that only change a shape.
#include <algorithm>
#include <utility>

#include "core/elements.h"
#include "core/ops/arrays.h"
#include "core/ops/checks.h"
#include "frontends/onnx/rules.h"
#include "frontends/onnx/tensor_proto.h"

namespace tenon::onnx {
namespace {

Value import_constant(OnnxNode& node) {
  Graph& graph = node.graph();
  const auto floats = [&](const Ints& shape, const std::vector<double>& values) {
    return graph.add_constant(
        unwrap(Tensor::from_values(shape, std::vector<float>(values.begin(), values.end()))));
  };
  if (const auto value = node.find<Tensor>("value")) return graph.add_constant(*value);
  if (const auto value = node.find<int64_t>("value_int")) return dim_value(graph, *value);
  if (const auto value = node.find<double>("value_float")) return floats({}, {*value});
  if (const auto values = node.find<std::vector<double>>("value_floats"))
    return floats({std::ssize(*values)}, *values);
  if (const auto values = node.find<Ints>("value_ints")) {
    return graph.add_constant(unwrap(Tensor::from_values({std::ssize(*values)}, *values)));
  }
  if (const auto value = node.find<Tensor>("sparse_value")) return graph.add_constant(*value);
  if (const auto value = node.find<std::string>("value_string"))
    return graph.add_constant(unwrap(Tensor::from_strings({}, {*value})));
  if (const auto values = node.find<Strings>("value_strings"))
    return graph.add_constant(unwrap(Tensor::from_values({std::ssize(*values)}, *values)));
  node.refuse_unread();
  invalid("there is no value");
}

Value import_constant_of_shape(OnnxNode& node) {
  const Tensor fill = node.find<Tensor>("value").value_or(scalar_tensor(DType::float32, 0));
  return broadcast(reshape(node.graph().add_constant(fill), {}), node.sizes(0));
}

Value import_range(OnnxNode& node) {
  const DType dtype = expect_dtype({node.input(0), node.input(1), node.input(2)}, Domain::kNumbers);
  const DType stash = to_dtype(node.integer("stash_type", 1));
  const bool is_narrow = is_floating(dtype) && info(dtype).bits < 32;
  if (is_narrow && !is_floating(stash)) invalid("cannot compute a range in ", name(stash));
  const auto scalar = [&](size_t index) {
    const Value x = node.input(index);
    if (product(x.shape()) != 1) invalid("expected a scalar, got ", to_string(x.type()));
    return cast(reshape(x, {}), is_narrow ? stash : dtype);
  };
  const Value start = scalar(0);
  const Value limit = scalar(1);
  const Value delta = scalar(2);
  Dim count;
  if (is_floating(dtype)) {
    count = count_real_steps(start, limit, delta, node.key("count"));
  } else {
    const int64_t step = node.graph().fixed(node.sizes(2))[0];
    const Dim from = node.sizes(0)[0];
    count = count_steps(from, node.sizes(1)[0], step);
  }
  return cast(cast(iota(node.graph(), count), start.dtype()) * delta + start, dtype);
}

Value import_shape(OnnxNode& node) {
  const Value x = node.input(0);
  const auto bound = [&](const char* name, int64_t otherwise) {
    const int64_t axis = node.integer(name, otherwise);
    return std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  const int64_t start = bound("start", 0);
  const Shape dims = subshape(x.shape(), start, std::max(start, bound("end", x.rank())));
  return node.graph().add_sizes({DType::int64, {std::ssize(dims)}}, dims);
}

// A size of 0 copies the input's, and one of -1 takes what is left. A symbolic size is assumed to
// be neither; if it turns out to be, the guard fails and this rule sees the number.
Value import_reshape(OnnxNode& node) {
  const Value x = node.input(0);
  const bool zero_copies = !node.flag("allowzero");
  const Shape asked = node.opset() < 5 ? to_shape(node.required<Ints>("shape")) : node.sizes(1);
  const auto refuse = [&] {
    invalid("cannot reshape ", to_string(x.shape()), " to ", to_string(asked));
  };
  Shape shape = asked;
  std::optional<size_t> open;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const bool copyable = zero_copies && std::cmp_less(axis, x.rank());
    if (shape[axis] == -1 && !open) {
      open = axis;
      shape[axis] = 1;
    } else if (copyable && (shape[axis] == 0 || shape[axis] == x.shape()[axis])) {
      shape[axis] = x.shape()[axis];
    } else if (!node.graph().assume_at_most(zero_copies ? 1 : 0, shape[axis])) {
      refuse();
    }
  }
  if (open) {
    const Dim known = product(shape);
    if (!node.graph().assume_at_most(1, known)) refuse();
    shape[*open] = floor_div(product(x.shape()), known);
  }
  if (!node.graph().assume_equal(product(shape), product(x.shape()))) refuse();
  return reshape(x, shape);
}

Value import_flatten(OnnxNode& node) {
  const Value x = node.input(0);
  const int64_t axis = node.integer("axis", 1);
  return reshape(x, flattened(x.shape(), axis == x.rank() ? axis : normalize_axis(axis, x.rank())));
}

Value import_squeeze(OnnxNode& node) {
  const Value x = node.input(0);
  const Ints axes = normalize_axes(node.ints(1, "axes").value_or(Ints()), x.rank());
  return squeezed(x, axes.empty() && !node.optional_input(1) ? unit_axes(x) : axes);
}

Value import_unsqueeze(OnnxNode& node) {
  const Value x = node.input(0);
  const std::optional<Ints> given = node.ints(1, "axes");
  if (!given) invalid("the axes are missing");
  Ints axes = normalize_axes(*given, x.rank() + std::ssize(*given));
  std::ranges::sort(axes);
  Shape shape = x.shape();
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Value import_transpose(OnnxNode& node) {
  const Value x = node.input(0);
  Ints reversed = axis_range(0, x.rank());
  std::ranges::reverse(reversed);
  return transpose(x, node.find<Ints>("perm").value_or(reversed));
}

Value import_expand(OnnxNode& node) {
  const Value x = node.input(0);
  return broadcast(x, broadcast_shapes(node.graph(), x.shape(), node.sizes(1)));
}

Value import_tile(OnnxNode& node) {
  const Value x = node.input(0);
  if (node.opset() < 6) unimplemented("the form before opset 6 is not supported");
  return tiled(x, node.sizes(1));
}

}  // namespace

RuleTable shape_rules() {
  return {
      {"Constant", import_constant},
      {"ConstantOfShape", import_constant_of_shape},
      {"Range", import_range},
      {"Shape", import_shape},
      {"Size", [](OnnxNode& n) { return dim_value(n.graph(), product(n.input(0).shape())); }},
      {"Reshape", import_reshape},
      {"Flatten", import_flatten},
      {"Squeeze", import_squeeze},
      {"Unsqueeze", import_unsqueeze},
      {"Transpose", import_transpose},
      {"Expand", import_expand},
      {"Tile", import_tile},
  };
}

}  // namespace tenon::onnx
