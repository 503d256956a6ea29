// Control flow, for front ends. Each `key` must identify the node each time that the program is
// traced. A body takes the captured values as its last arguments.
#pragma once

#include <string>
#include <vector>

#include "core/graph/subgraph.h"
#include "core/ops/calls.h"

namespace tenon {

// The condition is a bool of one element. One that follows from shapes or constants leaves only the
// nodes of its branch, and so does any other if the branches differ in rank.
Values add_if(Value condition, const Body& then_body, const Body& else_body, const Values& captured,
              size_t num_results, const std::string& key);

// for (i = 0; i < count && condition; ++i) condition, carried..., stacked... = body(i, carried...)
struct Loop {
  Value count;      // an int64 of one element; absent for no limit
  Value condition;  // absent for true
  Values carried;
  Values captured;
  Body body;
  // For each value to stack: what the model says of it, in case the body cannot tell.
  std::vector<Guess> stacked;
};

// Gives the last carried values, and then the others stacked along a new first axis.
Values add_loop(Graph& graph, const Loop& loop, const std::string& key);

Value bool_value(Graph& graph, bool value);

// What the subgraphs of an If or a Loop are expected to be given.
Types argument_types(const Node& node);

}  // namespace tenon
