// Matrix multiplication.
#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/epilogue.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

Types infer_matmul(const Node& node) {
  const Value a = node.inputs[0];
  const Value b = node.inputs[1];
  const DType dtype = expect_dtype({a, b}, Domain::kAlgebraic);
  expect_rank_at_least(a, 2);
  expect_rank_at_least(b, 2);
  const bool transpose_a = node.attr<bool>("transpose_a");
  const bool transpose_b = node.attr<bool>("transpose_b");
  if (!node.graph->assume_equal(a.dim(transpose_a ? -2 : -1), b.dim(transpose_b ? -1 : -2))) {
    invalid("cannot multiply ", to_string(a.shape()), transpose_a ? " transposed" : "", " by ",
            to_string(b.shape()), transpose_b ? " transposed" : "");
  }
  const Shape batch = broadcast_shapes(*node.graph, subshape(a.shape(), 0, a.rank() - 2),
                                       subshape(b.shape(), 0, b.rank() - 2));
  return {
      {dtype, concatenated(batch, {a.dim(transpose_a ? -1 : -2), b.dim(transpose_b ? -2 : -1)})}};
}

Dim matmul_multiply_adds(const Node& node) {
  return product(node.types[0].shape) *
         node.inputs[0].dim(node.attr<bool>("transpose_a") ? -2 : -1);
}

}  // namespace

std::vector<OpDef> matmul_ops() {
  const OpDef matmul{.name = "MatMul",
                     .num_inputs = 2,
                     .attrs = {{"transpose_a", false}, {"transpose_b", false}},
                     .infer = infer_matmul,
                     .multiply_adds = matmul_multiply_adds};
  return {matmul, with_epilogue(matmul)};
}

}  // namespace tenon
