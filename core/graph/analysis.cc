#include "core/graph/analysis.h"

#include <algorithm>

#include "core/error.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

void collect_used_symbols(const Node& node, std::set<std::string>& names) {
  for (const auto& [name, value] : node.attrs) {
    if (const auto* shape = std::get_if<Shape>(&value)) {
      for (const Dim& dim : *shape) dim.collect_symbols(names);
    }
  }
  for (const TensorType& type : node.op->has(kCall) ? node.types : Types()) {
    for (const Dim& dim : type.shape) dim.collect_symbols(names);
  }
}

void expect_defined(const std::set<std::string>& used, const std::set<std::string>& defined,
                    const std::string& user) {
  for (const std::string& name : used) {
    if (!defined.contains(name)) invalid(user, " uses the undefined dimension '", name, "'");
  }
}

}  // namespace

std::vector<const Node*> live_nodes(const Graph& graph) {
  std::vector<bool> needed(graph.num_values());
  for (const Value output : graph.outputs()) needed[output.node().first_value_id] = true;
  std::vector<const Node*> live;
  for (size_t i = graph.nodes().size(); i-- > 0;) {
    const Node& node = graph.nodes()[i];
    if (!node.op->has(kStateful) && !needed[node.first_value_id]) continue;
    live.push_back(&node);
    for (const Value input : node.inputs) {
      if (input) needed[input.node().first_value_id] = true;
    }
  }
  std::ranges::reverse(live);
  return live;
}

std::vector<int> count_uses(const Graph& graph) {
  std::vector<int> uses(graph.num_values());
  for (const Value output : graph.outputs()) ++uses[output.id()];
  // From the end, where a node is live if it has been used by then.
  for (size_t i = graph.nodes().size(); i-- > 0;) {
    const Node& node = graph.nodes()[i];
    const auto results = std::span(uses).subspan(node.first_value_id, node.types.size());
    if (!node.op->has(kStateful) && std::ranges::count(results, 0) == std::ssize(results)) continue;
    for (const Value input : node.inputs) {
      if (input) ++uses[input.id()];
    }
  }
  return uses;
}

std::vector<const Node*> ancestors(Value value) {
  std::set<const Node*> seen;
  return unseen_ancestors(value, seen);
}

std::vector<const Node*> unseen_ancestors(Value value, std::set<const Node*>& seen) {
  if (!seen.insert(&value.node()).second) return {};
  std::vector<const Node*> nodes = {&value.node()};
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const Value input : nodes[i]->inputs) {
      if (input && seen.insert(&input.node()).second) nodes.push_back(&input.node());
    }
  }
  std::ranges::sort(nodes, {}, &Node::first_value_id);
  return nodes;
}

Value viewed(Value value) {
  while (value.node().op->has(kView)) {
    const Value operand = value.node().inputs[0];
    // A guaranteed input is not the same thing as the input: the one is constant.
    if (value.is_constant() && !operand.is_constant()) break;
    value = operand;
  }
  return value;
}

bool has_operand(const Node& node, DType dtype) {
  return std::ranges::any_of(node.inputs,
                             [&](Value input) { return input && input.dtype() == dtype; });
}

void collect_defined_symbols(const Node& node, std::set<std::string>& names) {
  if (node.op->name == "Input" || node.op->name == "ReadSizes") collect_used_symbols(node, names);
  if (!node.op->has(kCall)) return;
  if (const AttrValue* key = node.attrs.find("key")) names.insert(std::get<std::string>(*key));
  for (const TensorType& type : node.types) {
    for (const Dim& dim : type.shape) {
      if (const std::string* symbol = dim.as_symbol()) names.insert(*symbol);
    }
  }
}

void verify(const Graph& graph) {
  std::set<std::string> defined;
  for (const Value input : graph.inputs()) collect_defined_symbols(input.node(), defined);
  for (const Node& node : graph.nodes()) {
    for (const Value input : node.inputs) {
      if (input && &input.graph() != &graph)
        invalid(describe(node), " reads another graph's value");
    }
    std::set<std::string> used;
    collect_used_symbols(node, used);
    collect_defined_symbols(node, defined);
    expect_defined(used, defined, describe(node));
  }
  std::set<std::string> guarded;
  for (const Guard& guard : graph.guards()) guard.dim.collect_symbols(guarded);
  expect_defined(guarded, defined, "a guard");
  for (const Value output : graph.outputs()) {
    if (!output || &output.graph() != &graph) invalid("an output is not a value of the graph");
  }
}

}  // namespace tenon
