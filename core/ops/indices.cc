#include "core/ops/indices.h"

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/ops.h"

namespace tenon {

Value iota_along(Graph& graph, const Dim& size, int64_t axis, int64_t rank) {
  Shape shape(rank, 1);
  shape.at(axis) = size;
  return reshape(iota(graph, size), shape);
}

Value flat(Value x) { return reshape(x, {product(x.shape())}); }

Value reversed(Value x, int64_t axis) {
  Shape starts(x.rank(), 0);
  Ints steps(x.rank(), 1);
  starts.at(axis) = x.dim(axis) - 1;
  steps.at(axis) = -1;
  return emit("Slice", {x}, {{"starts", starts}, {"sizes", x.shape()}, {"steps", steps}});
}

Value zero_like(Value x) {
  if (x.dtype() != DType::string) return scalar_like(x, 0);
  return x.graph().add_constant(unwrap(Tensor::allocate(DType::string, {})));
}

Value checked_indices(Value indices, const Dim& size) {
  return gather(iota(indices.graph(), size), indices, 0);
}

Value without_wrapping(Value indices, const Dim& size) {
  expect_dtype({indices}, Domain::kIntegers);
  const Value wide = cast(indices, DType::int64);
  return select(less(wide, zero_like(wide)), wide - dim_value(wide.graph(), size), wide);
}

Value element_positions(const Shape& shape, Value indices, int64_t axis) {
  Graph& graph = indices.graph();
  const int64_t rank = std::ssize(shape);
  const auto scaled = [&](Value coordinates, int64_t along) {
    const Dim stride = product(subshape(shape, along + 1, rank));
    return stride == 1 ? coordinates : coordinates * dim_value(graph, stride);
  };
  const auto refuse = [&] {
    invalid("indices of shape ", to_string(indices.shape()), " do not fit data of shape ",
            to_string(shape));
  };
  if (indices.rank() != rank) refuse();
  Value positions = scaled(indices, axis);
  for (int64_t other = 0; other < rank; ++other) {
    if (other == axis) continue;
    if (!graph.assume_at_most(indices.dim(other), shape[other])) refuse();
    if (indices.dim(other) != 1)
      positions = positions + scaled(iota_along(graph, indices.dim(other), other, rank), other);
  }
  return positions;
}

Value take_along(Value x, Value indices, int64_t axis) {
  return gather(flat(x), element_positions(x.shape(), indices, axis), 0);
}

Rows indexed_rows(Value x, Value indices, int64_t batch_rank) {
  Graph& graph = x.graph();
  if (batch_rank < 0 || batch_rank >= std::min(x.rank(), indices.rank())) {
    invalid("cannot index ", to_string(x.shape()), " by ", to_string(indices.shape()), " with ",
            batch_rank, " batch axes");
  }
  const int64_t depth = graph.fixed({indices.dim(-1)})[0];
  const int64_t end = batch_rank + depth;
  if (end > x.rank()) invalid(depth, " coordinates are too many for ", to_string(x.shape()));
  const Shape points = subshape(indices.shape(), 0, indices.rank() - 1);
  const Shape batch = subshape(x.shape(), 0, batch_rank);
  expect_shape(indices, "indices",
               concatenated(batch, subshape(indices.shape(), batch_rank, indices.rank())));

  Value positions = reshape(iota(graph, product(batch)),
                            concatenated(batch, Shape(points.size() - batch_rank, 1)));
  for (int64_t i = 0; i < depth; ++i) {
    const Dim& size = x.dim(batch_rank + i);
    const Value coordinates =
        checked_indices(reshape(slice_axis(indices, indices.rank() - 1, i, 1), points), size);
    positions =
        batch_rank + i == 0 ? coordinates : positions * dim_value(graph, size) + coordinates;
  }
  const Shape rows =
      concatenated({product(subshape(x.shape(), 0, end))}, subshape(x.shape(), end, x.rank()));
  return {reshape(x, rows), broadcast(positions, points)};
}

Value arg_extreme(Value x, const std::string& kind, int64_t axis, bool last) {
  Graph& graph = x.graph();
  if (!graph.assume_at_most(1, x.dim(axis)))
    invalid("axis ", axis, " of ", to_string(x.shape()), " is empty");
  Value hit = equal(x, reduce(x, kind, {axis}));
  if (is_floating(x.dtype())) hit = emit("Or", {hit, emit("Not", {equal(x, x)})});
  const Value positions = iota_along(graph, x.dim(axis), axis, x.rank());
  const Value nowhere = dim_value(graph, last ? -1 : kMaxElements);
  return reduce(select(hit, positions, nowhere), last ? "max" : "min", {axis});
}

Dim read_count(Value count, const std::string& key) {
  return max(count.graph().read_sizes(count, key).at(0), 0);
}

// Each position is written to its rank among the true ones, plus 1. The false ones go to place 0.
Value true_positions(Value mask, const std::string& key) {
  if (mask.dtype() != DType::bool_ || mask.rank() != 1)
    invalid("expected a vector of bools, got ", to_string(mask.type()));
  const Value ones = cast(mask, DType::int64);
  const Dim count = read_count(reduce(ones, "sum", {0}), key);
  const Value places = emit("Scan", {ones}, {{"kind", "sum"}, {"axis", 0}}) * ones;
  const Value blank = broadcast(zero_like(ones), {count + 1});
  return slice_axis(emit("Scatter", {blank, places, iota(mask.graph(), mask.dim(0))}), 0, 1, count);
}

}  // namespace tenon
