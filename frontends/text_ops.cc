#include "frontends/text_ops.h"

#include "core/devices/registry.h"
#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/indices.h"
#include "core/ops/ops.h"
#include "frontends/rows.h"

namespace tenon {
namespace {

constexpr std::string_view kFileName = "libtenon_text.so";

const OpDef& definition(std::string_view op) {
  if (const OpDef* found = find_any_op(cat("tenon.text.", op))) return *found;
  std::string reason;
  for (const PluginInfo& plugin : Registry::global().plugins()) {
    if (plugin.path.ends_with(kFileName) && !plugin.status.ok())
      reason = cat(": ", plugin.status.message());
  }
  unimplemented("this op needs the plugin 'text' (", kFileName, "), which is not loaded", reason);
}

}  // namespace

Value text_op(std::string_view op, const Values& inputs, const Attrs& attrs) {
  return inputs.at(0).graph().add_node(definition(op), inputs, attrs).at(0);
}

Value text_constant(Graph& graph, std::string_view text) {
  return graph.add_constant(unwrap(Tensor::from_strings({}, {text})));
}

Value join_text(const Values& parts, const std::string& separator) {
  Graph& graph = parts.at(0).graph();
  Shape shape;
  for (const Value part : parts) shape = broadcast_shapes(graph, shape, part.shape());
  Values columns;
  for (const Value part : parts) columns.push_back(broadcast(part, shape));
  const Value lengths = broadcast(dim_value(graph, std::ssize(parts)), shape);
  return text_op("Join", {side_by_side(columns), lengths}, {{"separator", separator}});
}

Value look_up(Value x, Value keys, Value values, Value otherwise) {
  const auto wide = [](Value key) {
    return is_integer(key.dtype()) ? cast(key, DType::int64) : key;
  };
  const Value positions = text_op("Find", {wide(x), wide(keys)});
  expect_dtype({values, otherwise}, Domain::kValues);
  if (values.dim(0) == 0) return broadcast(otherwise, x.shape());
  return select(less(positions, zero_like(positions)), otherwise, gather(values, positions, 0));
}

Pieces text_pieces(std::string_view op, Values inputs, const Attrs& attrs, const std::string& key) {
  Graph& graph = inputs.at(0).graph();
  const Value counts = text_op(cat(op, "Counts"), inputs, attrs);
  const Shape sizes = graph.read_sizes(side_by_side({total_of(counts), longest_of(counts)}), key);
  const Dim total = max(sizes[0], 0);
  inputs.push_back(dim_value(graph, total));
  return {counts, graph.add_node(definition(op), inputs, attrs), total, max(sizes[1], 0)};
}

}  // namespace tenon
