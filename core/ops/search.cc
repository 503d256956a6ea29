#include "core/ops/search.h"

#include <algorithm>
#include <bit>

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/indices.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

Value sorting_order(Value x) { return emit("ArgSort", {x}, {{"axis", 0}}); }

// For each element, how many different values are smaller. All NaNs are one value.
Value dense_ranks(Value x) {
  const Value order = sorting_order(flat(x));
  const Value sorted = gather(flat(x), order, 0);
  const Value previous =
      gather(sorted, maximum(iota(x.graph(), sorted.dim(0)) - 1, zero_like(order)), 0);
  const Value rises =
      emit("And", {emit("Not", {equal(sorted, previous)}), equal(previous, previous)});
  const Value ranks = emit("Scan", {cast(rises, DType::int64)}, {{"kind", "sum"}, {"axis", 0}});
  return reshape(emit("Scatter", {order, order, ranks}), x.shape());
}

// The same for the rows of a matrix, in dictionary order. Each round ranks pairs of columns.
Value dense_row_ranks(Value x) {
  Graph& graph = x.graph();
  const Dim& rows = x.dim(0);
  const int64_t length = graph.fixed({x.dim(1)})[0];
  auto columns = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(length)));
  const Dim base = rows * columns;
  if (columns > 1 && !graph.assume_at_most(base, INT32_MAX))
    unimplemented(to_string(x.shape()), " has too many elements");
  Value ranks = dense_ranks(x);
  ranks = pad(ranks, zero_like(ranks), {0, 0}, {0, columns - length});
  for (; columns > 1; columns /= 2) {
    const Value pairs = reshape(ranks, {rows, columns / 2, 2});
    ranks = dense_ranks(slice_axis(pairs, 2, 0, 1) * dim_value(graph, base) +
                        slice_axis(pairs, 2, 1, 1));
  }
  return reshape(ranks, {rows});
}

}  // namespace

Value nonzero_coordinates(Value x, const std::string& key) {
  const Value mask = x.dtype() == DType::bool_ ? x : emit("Not", {equal(x, zero_like(x))});
  const Value positions = true_positions(flat(mask), key);
  if (x.rank() == 1) return reshape(positions, {1, positions.dim(0)});
  Shape strides;
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    strides.push_back(product(subshape(x.shape(), axis + 1, x.rank())));
  const auto column = [&](const Shape& values) {
    return x.graph().add_sizes({DType::int64, {x.rank(), 1}}, values);
  };
  return emit("Rem", {positions / column(strides), column(x.shape())});
}

Distinct distinct(Value x, int64_t axis, bool sorted, const std::string& key) {
  Ints perm = axis_range(0, x.rank());
  std::rotate(perm.begin(), perm.begin() + axis, perm.begin() + axis + 1);
  const Value moved = transpose(x, perm);
  Value inverse =
      dense_row_ranks(reshape(moved, {x.dim(axis), product(without_axes(x.shape(), {axis}))}));
  const Dim count = read_count(reduce(inverse + 1, "max", {0}), key);

  const auto for_each_value = [&](const char* kind, const Dim& start, Value updates) {
    const Value blank = broadcast(dim_value(x.graph(), start), {count});
    return emit("Scatter", {blank, inverse, broadcast(updates, inverse.shape())}, {{"kind", kind}});
  };
  Value firsts = for_each_value("min", kMaxElements, iota(x.graph(), x.dim(axis)));
  Value counts = for_each_value("sum", 0, scalar_like(inverse, 1));
  if (!sorted) {
    const Value order = sorting_order(firsts);
    firsts = gather(firsts, order, 0);
    counts = gather(counts, order, 0);
    inverse = gather(sorting_order(order), inverse, 0);
  }
  return {firsts, inverse, counts};
}

}  // namespace tenon
