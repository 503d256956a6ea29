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
