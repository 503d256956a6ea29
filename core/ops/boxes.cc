// Non-maximum suppression.
#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

Types infer_suppress_boxes(const Node& node) {
  const Value boxes = node.inputs[0];
  const Value scores = node.inputs[1];
  const auto& limit = node.attr<Shape>("limit");
  if (expect_dtype(node.inputs, Domain::kFloats) != DType::float32)
    invalid("expected float32, got ", name(boxes.dtype()));
  expect_rank_at_least(scores, 3);
  expect_shape(scores, "scores", subshape(scores.shape(), 0, 3));
  expect_shape(boxes, "boxes", {scores.dim(0), scores.dim(2), 4});
  expect_shape(node.inputs[2], "an overlap", {});
  if (node.inputs[3]) expect_shape(node.inputs[3], "a threshold", {});
  expect_length("limit", std::ssize(limit), 1);
  expect_non_negative(*node.graph, "the limit", limit);
  return {{DType::int64, {scores.dim(0) * scores.dim(1) * limit[0]}}};
}

}  // namespace

std::vector<OpDef> box_ops() {
  return {
      {.name = "SuppressBoxes",
       .num_inputs = 4,
       .num_optional = 1,
       .attrs = {required<Shape>("limit")},
       .infer = infer_suppress_boxes},
  };
}

}  // namespace tenon
