#include "core/ops/guarantee.h"

#include <map>

#include "core/graph/analysis.h"
#include "core/ops/op_def.h"
#include "core/ops/ops.h"

namespace tenon {

Value guarantee_const(Value x) {
  if (x.is_constant()) return emit("GuaranteeConst", {x});
  Graph& graph = x.graph();
  const std::vector<const Node*> nodes = ancestors(x);
  // Constants have static shapes.
  Shape dims;
  for (const Node* node : nodes) {
    if (node->op->name == "Input") dims = concatenated(std::move(dims), node->types[0].shape);
  }
  graph.prefer_fixed(dims);

  const Sources own = graph.sources();
  std::map<int, Value> copies;
  for (const Node* node : nodes) {
    Values results = node->outputs();
    if (node->op->name == "Input") {
      graph.set_sources(own);
      results = {emit("GuaranteeConst", results)};
    } else if (!node->is_constant) {
      Values inputs = node->inputs;
      for (Value& input : inputs) input = input ? copies.at(input.id()) : input;
      graph.set_sources(node->sources);
      results = graph.add_node(*node->op, inputs, node->attrs);
    }
    for (int i = 0; i < std::ssize(results); ++i) copies[node->output(i).id()] = results[i];
  }
  graph.set_sources(own);
  return copies.at(x.id());
}

}  // namespace tenon
