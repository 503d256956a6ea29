// Softmax and the norms.
#include "core/ops/checks.h"
#include "core/ops/op_def.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

Types infer_softmax(const Node& node) {
  expect_dtype(node.inputs, Domain::kFloats);
  expect_axis(node.attr<int64_t>("axis"), node.inputs[0].rank());
  return {node.inputs[0].type()};
}

// The largest element becomes 0, so that exp cannot overflow.
Value shifted(Value x, const Ints& axes) { return x - reduce(x, "max", axes); }

Values softmax(const Values& in, const Attrs& attrs) {
  const Ints axes = {attrs.get<int64_t>("axis")};
  const Value e = exp(shifted(widened(in[0]), axes));
  return {cast(e / reduce(e, "sum", axes), in[0].dtype())};
}

Values log_softmax(const Values& in, const Attrs& attrs) {
  const Ints axes = {attrs.get<int64_t>("axis")};
  const Value x = shifted(widened(in[0]), axes);
  return {cast(x - log(reduce(exp(x), "sum", axes)), in[0].dtype())};
}

Types infer_layer_norm(const Node& node) {
  const Value x = node.inputs[0];
  expect_dtype(node.inputs, Domain::kFloats);
  expect_rank_at_least(x, 1);
  if (node.inputs[1]) expect_shape(node.inputs[1], "a scale", {x.dim(-1)});
  if (node.inputs[2]) expect_shape(node.inputs[2], "a shift", {x.dim(-1)});
  return {x.type()};
}

Values layer_norm(const Values& in, const Attrs& attrs) {
  const Value x = widened(in[0]);
  const Ints axes = {x.rank() - 1};
  const Value centred = x - mean(x, axes);
  Value y = centred / sqrt(mean(centred * centred, axes) + attrs.get<double>("epsilon"));
  if (in[1]) y = y * widened(in[1]);
  if (in[2]) y = y + widened(in[2]);
  return {cast(y, in[0].dtype())};
}

}  // namespace

std::vector<OpDef> normalization_ops() {
  return {
      {.name = "Softmax",
       .attrs = {required<int64_t>("axis")},
       .traits = kRowWise,
       .infer = infer_softmax,
       .decompose = softmax},
      {.name = "LogSoftmax",
       .attrs = {required<int64_t>("axis")},
       .traits = kRowWise,
       .infer = infer_softmax,
       .decompose = log_softmax},
      {.name = "LayerNorm",
       .num_inputs = 3,
       .num_optional = 2,
       .attrs = {required<double>("epsilon")},
       .traits = kRowWise,
       .infer = infer_layer_norm,
       .decompose = layer_norm},
  };
}

}  // namespace tenon
