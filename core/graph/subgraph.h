// Subgraphs: the branches of an If, and the body of a Loop.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/graph/graph.h"

namespace tenon {

// Adds nodes to a graph, and returns their results. It reads no value but its arguments, and may be
// called from several threads for as long as the model lives.
using Body = std::function<Values(Graph& graph, const Values& arguments)>;

// Like a model, a subgraph is traced again when a guard fails, and apart from the graph around it.
struct Subgraph {
  Body body;
  // If it takes only arguments of these types.
  std::optional<Types> declared;
  // How many of its last arguments are guaranteed inputs, which are known by their storage.
  size_t num_guaranteed = 0;
};

SubgraphPtr to_subgraph(std::unique_ptr<const Graph> graph);

// The types of inputs that stand for values of another graph. Each dimension that is not constant
// becomes a symbol, which is named for what it stands for.
Types as_input_types(Types types);

// Makes a subgraph of a body whose last arguments are values of the graph around it. Those that are
// constant are made again inside, and sizes are passed as dimensions, so that neither becomes data.
class Closure {
 public:
  explicit Closure(const Values& captured);

  // What the subgraph takes in their place.
  const Values& operands() const { return operands_; }
  SubgraphPtr close(Body body) const;

 private:
  struct Recipe;

  Values operands_;
  std::shared_ptr<const Recipe> recipe_;
};

// One trace of a subgraph, to see what it gives.
struct Sketch {
  std::unique_ptr<Graph> graph;
  // Otherwise it needed values that only a run can show, or was invalid for these types.
  bool is_whole = false;
  // Why it was invalid, unless that may be the fault of a guess.
  Status fault;
};

Sketch sketch_of(const Subgraph& subgraph, const Types& arguments, const TraceContext& outer);

}  // namespace tenon
