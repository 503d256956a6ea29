// The primitives that move elements without changing them.
#include <algorithm>

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

using Tracked = std::optional<Shape>;
using Operands = std::vector<Shape>;

// How far apart the elements of the first operand are along each axis.
Ints pitches(const Node& node) {
  const Shape& shape = node.inputs[0].shape();
  Ints result;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
    result.push_back(product(subshape(shape, axis + 1, std::ssize(shape))).value());
  return result;
}

// The elements of the node's result, which lie in `from` at `first` and then `steps` apart.
Shape strided(const Node& node, const Shape& from, int64_t first, const Ints& steps) {
  const Ints sizes = evaluate(node.types[0].shape);
  Shape result;
  for (int64_t i = 0; i < product(node.types[0].shape).value(); ++i) {
    int64_t place = first;
    for (int64_t axis = std::ssize(sizes), rest = i; axis-- > 0; rest /= sizes[axis])
      place += rest % sizes[axis] * steps[axis];
    result.push_back(from.at(place));
  }
  return result;
}

Types infer_reshape(const Node& node) {
  const Value x = node.inputs[0];
  const auto& shape = node.attr<Shape>("shape");
  expect_non_negative(*node.graph, "the shape", shape);
  if (!node.graph->assume_equal(product(x.shape()), product(shape))) {
    invalid("cannot reshape ", to_string(x.shape()), " to ", to_string(shape));
  }
  return {{x.dtype(), shape}};
}

Tracked track_reshape(const Node& /*node*/, const Operands& operands) { return operands[0]; }

Types infer_transpose(const Node& node) {
  const Value x = node.inputs[0];
  const auto& perm = node.attr<Ints>("perm");
  if (!std::ranges::is_permutation(perm, axis_range(0, x.rank()))) {
    invalid("[", join(perm), "] is not an order of the axes of ", to_string(x.shape()));
  }
  return {{x.dtype(), permuted(x.shape(), perm)}};
}

Tracked track_transpose(const Node& node, const Operands& operands) {
  return strided(node, operands[0], 0, permuted(pitches(node), node.attr<Ints>("perm")));
}

Types infer_broadcast(const Node& node) {
  const Value x = node.inputs[0];
  const auto& shape = node.attr<Shape>("shape");
  expect_non_negative(*node.graph, "the shape", shape);
  const auto stretches = [&](const Dim& from, const Dim& to) {
    return from == 1 || node.graph->assume_equal(from, to);
  };
  if (!std::ranges::equal(with_rank(x.shape(), std::ssize(shape)), shape, stretches)) {
    invalid("cannot broadcast ", to_string(x.shape()), " to ", to_string(shape));
  }
  return {{x.dtype(), shape}};
}

Tracked track_broadcast(const Node& node, const Operands& operands) {
  if (operands[0].size() != 1) return std::nullopt;
  return Shape(product(node.types[0].shape).value(), operands[0][0]);
}

Types infer_slice(const Node& node) {
  const Value x = node.inputs[0];
  const auto& starts = node.attr<Shape>("starts");
  const auto& sizes = node.attr<Shape>("sizes");
  const auto& steps = node.attr<Ints>("steps");
  expect_length("starts", std::ssize(starts), x.rank());
  expect_length("sizes", std::ssize(sizes), x.rank());
  expect_length("steps", std::ssize(steps), x.rank());
  expect_non_negative(*node.graph, "the sizes", sizes);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim last = starts[axis] + (sizes[axis] - 1) * steps[axis];
    const auto [low, high] =
        steps[axis] > 0 ? std::pair(starts[axis], last) : std::pair(last, starts[axis]);
    // An empty slice may start anywhere.
    const auto holds = [&](const Dim& slack) {
      return slack.lower_bound() >= 0 || node.graph->assume_at_most(0, min(sizes[axis], 1) * slack);
    };
    if (!holds(low) || !holds(x.dim(axis) - 1 - high)) {
      invalid("the slice leaves axis ", axis, " of ", to_string(x.shape()));
    }
  }
  return {{x.dtype(), sizes}};
}

Tracked track_slice(const Node& node, const Operands& operands) {
  const auto& starts = node.attr<Shape>("starts");
  if (!is_static(starts)) return std::nullopt;
  const Shape& sizes = node.types[0].shape;
  if (product(sizes) == 0) return Shape();
  Ints steps = pitches(node);
  int64_t first = 0;
  for (size_t axis = 0; axis < steps.size(); ++axis) {
    first += starts[axis].value() * steps[axis];
    // A step that is never taken may be of any size.
    steps[axis] *= sizes[axis] == 1 ? 0 : node.attr<Ints>("steps")[axis];
  }
  return strided(node, operands[0], first, steps);
}

Types infer_concat(const Node& node) {
  const auto axis = node.attr<int64_t>("axis");
  Shape shape = node.inputs[0].shape();
  expect_axis(axis, std::ssize(shape));
  Dim total = 0;
  for (const Value input : node.inputs) {
    if (input.rank() == std::ssize(shape)) shape[axis] = input.dim(axis);
    expect_shape(input, "an operand", shape);
    total = total + shape[axis];
  }
  shape[axis] = total;
  return {{expect_dtype(node.inputs, Domain::kAny), shape}};
}

Tracked track_concat(const Node& node, const Operands& operands) {
  if (node.attr<int64_t>("axis") != 0) return std::nullopt;
  Shape result;
  for (const Shape& operand : operands) result = concatenated(std::move(result), operand);
  return result;
}

Types infer_pad(const Node& node) {
  Shape shape = node.inputs[0].shape();
  expect_shape(node.inputs[1], "a fill value", {});
  for (const char* side : {"low", "high"}) {
    const auto& amounts = node.attr<Shape>(side);
    expect_length(side, std::ssize(amounts), std::ssize(shape));
    expect_non_negative(*node.graph, "the padding", amounts);
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] + amounts[axis];
  }
  return {{expect_dtype(node.inputs, Domain::kAny), shape}};
}

void expect_indices(Value indices) {
  if (indices.dtype() != DType::int32 && indices.dtype() != DType::int64) {
    invalid("expected int32 or int64 indices, got ", name(indices.dtype()));
  }
}

Types infer_gather(const Node& node) {
  const Value x = node.inputs[0];
  const auto axis = node.attr<int64_t>("axis");
  expect_axis(axis, x.rank());
  expect_indices(node.inputs[1]);
  const Shape front = concatenated(subshape(x.shape(), 0, axis), node.inputs[1].shape());
  return {{x.dtype(), concatenated(front, subshape(x.shape(), axis + 1, x.rank()))}};
}

Tracked track_gather(const Node& node, const Operands& operands) {
  if (node.inputs[0].rank() != 1 || !is_static(operands[1])) return std::nullopt;
  const int64_t size = std::ssize(operands[0]);
  Shape result;
  for (const int64_t index : evaluate(operands[1])) {
    if (index < -size || index >= size) return std::nullopt;
    result.push_back(operands[0][index < 0 ? index + size : index]);
  }
  return result;
}

Types infer_scatter(const Node& node) {
  const Value x = node.inputs[0];
  const auto& kind = node.attr<std::string>("kind");
  if (kind != "replace") expect_reduction_kind(kind);
  expect_rank_at_least(x, 1);
  expect_indices(node.inputs[1]);
  expect_shape(node.inputs[2], "updates",
               concatenated(node.inputs[1].shape(), subshape(x.shape(), 1, x.rank())));
  expect_dtype({x, node.inputs[2]}, kind == "replace" ? Domain::kAny : Domain::kNumbers);
  return {x.type()};
}

Types infer_iota(const Node& node) {
  const auto& size = node.attr<Shape>("size");
  expect_length("size", std::ssize(size), 1);
  expect_non_negative(*node.graph, "the size", size);
  return {{DType::int64, size}};
}

Tracked track_iota(const Node& node, const Operands& /*operands*/) {
  return to_shape(axis_range(0, node.types[0].shape[0].value()));
}

}  // namespace

std::vector<OpDef> movement_ops() {
  return {
      {.name = "Reshape",
       .attrs = {required<Shape>("shape")},
       .traits = kBuiltIn | kView,
       .infer = infer_reshape,
       .track = track_reshape},
      {.name = "Transpose",
       .attrs = {required<Ints>("perm")},
       .infer = infer_transpose,
       .track = track_transpose},
      {.name = "Broadcast",
       .attrs = {required<Shape>("shape")},
       .infer = infer_broadcast,
       .track = track_broadcast},
      {.name = "Slice",
       .attrs = {required<Shape>("starts"), required<Shape>("sizes"), required<Ints>("steps")},
       .infer = infer_slice,
       .track = track_slice},
      {.name = "Concat",
       .num_inputs = OpDef::kAnyNumber,
       .attrs = {required<int64_t>("axis")},
       .infer = infer_concat,
       .track = track_concat},
      {.name = "Pad",
       .num_inputs = 2,
       .attrs = {required<Shape>("low"), required<Shape>("high")},
       .infer = infer_pad},
      {.name = "Gather",
       .num_inputs = 2,
       .attrs = {{"axis", 0}},
       .infer = infer_gather,
       .track = track_gather},
      {.name = "Scatter", .num_inputs = 3, .attrs = {{"kind", "replace"}}, .infer = infer_scatter},
      {.name = "Iota",
       .num_inputs = 0,
       .attrs = {required<Shape>("size")},
       .infer = infer_iota,
       .track = track_iota},
  };
}

}  // namespace tenon
