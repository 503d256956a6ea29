#include "frontends/rows.h"

#include "core/ops/indices.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

Value running_sum(Value x) { return emit("Scan", {x}, {{"kind", "sum"}, {"axis", 0}}); }

}  // namespace

Value total_of(Value lengths) { return reshape(reduce(flat(lengths), "sum", {0}), {}); }

Value longest_of(Value lengths) {
  return maximum(reshape(reduce(flat(lengths), "max", {0}), {}), zero_like(lengths));
}

Value splits_of(Value lengths) { return pad(running_sum(lengths), zero_like(lengths), {1}, {0}); }

Value lengths_of(Value rows, const Dim& count) {
  return emit("Scatter",
              {broadcast(zero_like(rows), {count}), without_wrapping(rows, count),
               broadcast(scalar_like(rows, 1), rows.shape())},
              {{"kind", "sum"}});
}

// A value's row is the number of rows that have ended at or before it.
Places places_of(Value lengths, const Dim& total) {
  const Value ends = running_sum(lengths);
  const Value rows = running_sum(slice_axis(lengths_of(ends, total + 1), 0, 0, total));
  return {rows, iota(lengths.graph(), total) - gather(ends - lengths, rows, 0)};
}

// Position -1 is one more row at the end.
Value scatter_into(Value fill, const Dim& size, Value positions, Value values,
                   const std::string& kind) {
  const Shape row = subshape(values.shape(), positions.rank(), values.rank());
  const Value blank = broadcast(fill, concatenated({size + 1}, row));
  return slice_axis(emit("Scatter", {blank, positions, values}, {{"kind", kind}}), 0, 0, size);
}

Value side_by_side(const Values& columns) {
  Values parts;
  for (const Value column : columns)
    parts.push_back(reshape(column, concatenated(column.shape(), {1})));
  return emit("Concat", parts, {{"axis", columns.at(0).rank()}});
}

}  // namespace tenon
