#include "core/limits.h"
#include "core/ops/einsum.h"
#include "core/ops/indices.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {
namespace {

// Gaussian elimination with row pivoting, written out for the size of the matrices.
Value import_det(OnnxNode& node) {
  Graph& graph = node.graph();
  const Value x = node.input(0);
  expect_dtype({x}, Domain::kFloats);
  expect_rank_at_least(x, 2);
  const Ints sides = graph.fixed({x.dim(-2), x.dim(-1)});
  if (sides[0] != sides[1]) invalid("expected square matrices, got ", to_string(x.shape()));
  // Refused now, rather than once that many have been made.
  constexpr uint64_t kLeastNodesPerRow = 24;
  check_limit(Limit::kNodes, std::min(sides[0], kMaxElements) * kLeastNodesPerRow,
              "the number of nodes");
  const Shape batch = subshape(x.shape(), 0, x.rank() - 2);
  const Dim count = product(batch);

  Value rest = reshape(widened(x), {count, sides[0], sides[0]});
  const Value one = scalar_like(rest, 1);
  Value determinant = broadcast(one, {count, 1, 1});
  for (int64_t size = sides[0]; size > 0; --size) {
    const Value best = arg_extreme(abs(slice_axis(rest, 2, 0, 1)), "max", 1);
    const Value pivot_row = take_along(rest, broadcast(best, {count, 1, size}), 1);
    const Value pivot = slice_axis(pivot_row, 2, 0, 1);
    determinant = determinant * select(equal(best, zero_like(best)), pivot, -pivot);
    if (size == 1) break;
    // The first row takes the place of the pivot's.
    const Value others = select(equal(iota_along(graph, size - 1, 1, 3) + 1, best),
                                slice_axis(rest, 1, 0, 1), slice_axis(rest, 1, 1, size - 1));
    const Value factors =
        slice_axis(others, 2, 0, 1) / select(equal(pivot, zero_like(pivot)), one, pivot);
    rest = slice_axis(others, 2, 1, size - 1) - factors * slice_axis(pivot_row, 2, 1, size - 1);
  }
  return cast(reshape(determinant, batch), x.dtype());
}

}  // namespace

RuleTable linear_algebra_rules() {
  return {
      {"Det", import_det},
      {"Einsum",
       [](OnnxNode& n) { return einsum(n.required<std::string>("equation"), n.inputs()); }},
  };
}

}  // namespace tenon::onnx
