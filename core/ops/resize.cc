// The op behind resizing and sampling: weighted sums of elements along an axis.
#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/op_def.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

Shape interpolated_shape(Value x, Value indices, int64_t axis) {
  const Shape points = subshape(indices.shape(), 1, indices.rank());
  return concatenated(concatenated(subshape(x.shape(), 0, axis), points),
                      subshape(x.shape(), axis + 1, x.rank()));
}

Types infer_interpolate(const Node& node) {
  const Value x = node.inputs[0];
  const Value indices = node.inputs[1];
  const auto axis = node.attr<int64_t>("axis");
  expect_axis(axis, x.rank());
  expect_rank_at_least(indices, 1);
  if (indices.dtype() != DType::int64)
    invalid("expected int64 indices, got ", name(indices.dtype()));
  expect_shape(node.inputs[2], "weights", indices.shape());
  return {
      {expect_dtype({x, node.inputs[2]}, Domain::kFloats), interpolated_shape(x, indices, axis)}};
}

Values interpolate(const Values& in, const Attrs& attrs) {
  const auto axis = attrs.get<int64_t>("axis");
  const Value weights =
      reshape(widened(in[2]), concatenated(in[2].shape(), Shape(in[0].rank() - 1 - axis, 1)));
  const Value zero = scalar_like(weights, 0);
  const Value terms = widened(gather(in[0], in[1], axis)) * weights;
  const Value sums = reduce(select(equal(weights, zero), zero, terms), "sum", {axis});
  return {reshape(cast(sums, in[0].dtype()), interpolated_shape(in[0], in[1], axis))};
}

}  // namespace

std::vector<OpDef> resize_ops() {
  return {
      {.name = "Interpolate",
       .num_inputs = 3,
       .attrs = {required<int64_t>("axis")},
       .infer = infer_interpolate,
       .decompose = interpolate},
  };
}

}  // namespace tenon
