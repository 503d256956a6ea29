// The ops that read or write at computed coordinates. Each coordinate is checked against its own
// axis, and then they are joined into one position.
#include "core/ops/indices.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {
namespace {

Value positions_along_axis(OnnxNode& node) {
  const Value x = node.input(0);
  const int64_t axis = normalize_axis(node.integer("axis", 0), x.rank());
  return element_positions(x.shape(), checked_indices(node.input(1), x.dim(axis)), axis);
}

// The data with its indexed axes joined into one, and the places along it.
struct Rows {
  Value data;
  Value positions;
};

// The last axis of `indices` holds coordinates on the axes of `x` that follow the batch's.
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

Value import_gather_nd(OnnxNode& node) {
  const Rows rows = indexed_rows(node.input(0), node.input(1), node.integer("batch_dims", 0));
  return gather(rows.data, rows.positions, 0);
}

std::string scatter_kind(const std::string& reduction, DType dtype) {
  if (reduction == "none") return "replace";
  if (reduction == "add") return dtype == DType::bool_ ? "max" : "sum";
  if (reduction == "mul") return "prod";
  if (reduction != "min" && reduction != "max") invalid("unknown reduction '", reduction, "'");
  return reduction;
}

Value scatter(OnnxNode& node, const Rows& rows) {
  const DType dtype = expect_dtype({node.input(0), node.input(2)}, Domain::kValues);
  const std::string kind = scatter_kind(node.text("reduction", "none"), dtype);
  const DType number = dtype == DType::bool_ && kind != "replace" ? DType::uint8 : dtype;
  const Value result =
      emit("Scatter", {cast(rows.data, number), rows.positions, cast(node.input(2), number)},
           {{"kind", kind}});
  return reshape(cast(result, dtype), node.input(0).shape());
}

Value import_scatter_elements(OnnxNode& node) {
  return scatter(node, {flat(node.input(0)), positions_along_axis(node)});
}

}  // namespace

RuleTable scatter_rules() {
  return {
      {"GatherElements",
       [](OnnxNode& n) { return gather(flat(n.input(0)), positions_along_axis(n), 0); }},
      {"GatherND", import_gather_nd},
      {"Scatter", import_scatter_elements},
      {"ScatterElements", import_scatter_elements},
      {"ScatterND",
       [](OnnxNode& n) { return scatter(n, indexed_rows(n.input(0), n.input(1), 0)); }},
  };
}

}  // namespace tenon::onnx
