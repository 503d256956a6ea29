// The engine of every pass. It copies a graph node by node, and lets rules replace each copy.
// Copying drops dead nodes and merges equal ones.
//
// A rule never removes anything: it returns another value for its root, and what is left unread
// dies. So a wrong use count can cost time, but cannot change a result.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/graph/graph.h"

namespace tenon {

// The number of readers of each value in the graph that is being built, including those to come.
// It errs on the high side.
class Uses {
 public:
  explicit Uses(std::vector<int> counts = {}) : counts_(std::move(counts)) {}

  int operator()(Value value) const {
    return value.id() < std::ssize(counts_) ? counts_[value.id()] : 1;
  }
  // Values that have not been counted yet get `initial`.
  void extend(const Graph& graph, int initial) { counts_.resize(graph.num_values(), initial); }
  void add(Value value, int count) { counts_[value.id()] += count; }

 private:
  std::vector<int> counts_;
};

// Gives an equivalent of `root`, whose operands have already been rewritten, or an absent value.
using Rule = std::function<Value(Value root, const Uses& uses)>;
using Rules = std::vector<Rule>;

// Applies the rules until none fires. For each node the first that fires wins.
std::unique_ptr<Graph> rewrite(const Graph& graph, const Rules& rules);

// Whether `rewrite` would change a graph that it has made. This is much cheaper than the copy, and
// at most leaves the graph with nodes that nothing reads.
bool any_applies(Graph& graph, const Rules& rules);

// Makes the nodes that are added next stand for those behind `values` as well.
void inherit_sources(const Values& values);

// A node like that of `root`, with other operands and with `changes` to its attributes.
Value rebuild(Value root, const Values& inputs, const Attrs& changes = {});

}  // namespace tenon
