// The ops that combine or order elements along axes.
#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/op_def.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

DType expect_combinable(const Node& node) {
  const auto& kind = node.attr<std::string>("kind");
  expect_reduction_kind(kind);
  const bool orders = kind == "min" || kind == "max";
  return expect_dtype(node.inputs, orders ? Domain::kOrdered : Domain::kAlgebraic);
}

Shape reduced_shape(const Node& node) {
  Shape shape = node.inputs[0].shape();
  const auto& axes = node.attr<Ints>("axes");
  expect_axes(axes, std::ssize(shape));
  for (const int64_t axis : axes) shape[axis] = 1;
  return shape;
}

Types infer_reduce(const Node& node) { return {{expect_combinable(node), reduced_shape(node)}}; }

std::optional<Shape> track_reduce(const Node& node, const std::vector<Shape>& operands) {
  if (node.attr<std::string>("kind") != "prod" || product(node.types[0].shape) != 1) {
    return std::nullopt;
  }
  return Shape{product(operands[0])};
}

Types infer_mean(const Node& node) {
  return {{expect_dtype(node.inputs, Domain::kAlgebraic), reduced_shape(node)}};
}

Values decompose_mean(const Values& in, const Attrs& attrs) {
  const Value x = widened(in[0]);
  const auto& axes = attrs.get<Ints>("axes");
  const Value count = dim_value(x.graph(), product(permuted(x.shape(), axes)));
  return {cast(reduce(x, "sum", axes) / cast(count, x.dtype()), in[0].dtype())};
}

Types infer_scan(const Node& node) {
  expect_combinable(node);
  expect_axis(node.attr<int64_t>("axis"), node.inputs[0].rank());
  return {node.inputs[0].type()};
}

Types infer_argsort(const Node& node) {
  if (node.inputs[0].dtype() != DType::string) expect_dtype(node.inputs, Domain::kOrdered);
  expect_axis(node.attr<int64_t>("axis"), node.inputs[0].rank());
  return {{DType::int64, node.inputs[0].shape()}};
}

Types infer_arg_top(const Node& node) {
  Types types = infer_argsort(node);
  const auto& count = node.attr<Shape>("count");
  expect_length("count", std::ssize(count), 1);
  Dim& size = types[0].shape[node.attr<int64_t>("axis")];
  if (!node.graph->assume_at_most(0, count[0]) || !node.graph->assume_at_most(count[0], size))
    invalid("cannot take ", count[0].to_string(), " of ", size.to_string(), " elements");
  size = count[0];
  return types;
}

Values decompose_arg_top(const Values& in, const Attrs& attrs) {
  const auto axis = attrs.get<int64_t>("axis");
  const Value order = emit("ArgSort", in, {{"axis", axis}, {"descending", attrs.at("descending")}});
  return {slice_axis(order, axis, 0, attrs.get<Shape>("count")[0])};
}

}  // namespace

std::vector<OpDef> reduction_ops() {
  return {
      {.name = "Reduce",
       .attrs = {required<std::string>("kind"), required<Ints>("axes")},
       .infer = infer_reduce,
       .track = track_reduce},
      {.name = "Mean",
       .attrs = {required<Ints>("axes")},
       .infer = infer_mean,
       .decompose = decompose_mean},
      {.name = "Scan",
       .attrs = {required<std::string>("kind"), required<int64_t>("axis")},
       .infer = infer_scan},
      {.name = "ArgSort",
       .attrs = {required<int64_t>("axis"), {"descending", false}},
       .infer = infer_argsort},
      {.name = "ArgTop",
       .attrs = {required<int64_t>("axis"), required<Shape>("count"), {"descending", false}},
       .infer = infer_arg_top,
       .decompose = decompose_arg_top},
  };
}

}  // namespace tenon
