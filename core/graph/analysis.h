// Questions about a whole graph.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace tenon {

// The nodes that the outputs or an effect depend on, in the graph's order.
std::vector<const Node*> live_nodes(const Graph& graph);

// By value id: how many operands of live nodes, and outputs of the graph, are that value.
std::vector<int> count_uses(const Graph& graph);

// The nodes that `value` depends on, and its own, in the graph's order.
std::vector<const Node*> ancestors(Value value);
// The same without the nodes in `seen` and what lies behind them. The result is added to `seen`.
std::vector<const Node*> unseen_ancestors(Value value, std::set<const Node*>& seen);

// The value whose memory `value` is a view of; `value` itself if it is no view.
Value viewed(Value value);

// Whether any input of the node has this type.
bool has_operand(const Node& node, DType dtype);

// Adds the symbols that the node defines, unless an earlier one has: those of an Input or a
// ReadSizes, and those that are whole dimensions of the results of a call.
void collect_defined_symbols(const Node& node, std::set<std::string>& names);

// Checks what adding nodes one by one cannot: that operands belong to this graph, and that each
// symbol is defined before a node uses it.
void verify(const Graph& graph);

}  // namespace tenon
