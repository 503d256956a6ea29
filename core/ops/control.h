// Control flow, for front ends.
//
// A body takes the captured values as its last arguments. It may be traced any number of times,
// into the caller's graph or another, and a run may start again after a failed guard. So it has no
// effect but its results: state, such as a variable, goes in as an argument and out as a result.
//
// Each `key` must identify the node each time that the program is traced, and differ from the keys
// that the bodies use, since their nodes may come to stand in the same graph.
#pragma once

#include <string>
#include <vector>

#include "core/graph/subgraph.h"
#include "core/ops/calls.h"

namespace tenon {

// The condition is a bool of one element. One that follows from shapes or constants leaves only the
// nodes of its branch, and so does any other if the branches differ in type or rank, or one cannot
// be traced before a run; there is then a trace for each outcome. A branch that is invalid for the
// types of the captured values is an error only when it is taken, unless both are.
Values add_if(Value condition, const Body& then_body, const Body& else_body, const Values& captured,
              size_t num_results, const std::string& key);

// for (i = 0; i < count && condition; ++i) condition, carried..., stacked... = body(i, carried...)
// `i` is an int64 scalar. A carried value may change its type from one iteration to the next, and a
// stacked one may not. A loop that tests before it starts gives that test as `condition`, and ends
// its body with the same test.
struct Loop {
  Value count;      // an int64 of one element; absent for no limit
  Value condition;  // absent for true
  Values carried;
  Values captured;
  Body body;
  // For each value to stack: what the model says of it, in case the body cannot tell.
  std::vector<Guess> stacked;
};

// Gives the last carried values, and then the others stacked along a new first axis. After no
// iteration, a stack's dimensions that only an iteration could have shown are 0.
Values add_loop(Graph& graph, const Loop& loop, const std::string& key);

Value bool_value(Graph& graph, bool value);

// What the subgraphs of an If or a Loop are expected to be given.
Types argument_types(const Node& node);

}  // namespace tenon
