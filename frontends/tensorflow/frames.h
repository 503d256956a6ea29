// TensorFlow 1's loops, which are cycles of Enter, Merge, Switch and NextIteration nodes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "frontends/tensorflow/nodes.h"

namespace tenon::tensorflow {

// Such a loop as a While.
struct Frame {
  NodeDef loop;  // with no attributes
  Cut condition;
  Cut body;
  // From the name of a Switch to the loop's result that leaves through it.
  std::map<std::string, int> results;
};

// The LoopCond of the loop that an Exit leaves.
const NodeDef& loop_condition(const Nodes& nodes, const NodeDef& exit);

// The Switches that a cut needs, in the file's order, by their predicates. Training adds others to
// a loop, for the gradients.
using Switches = std::map<const NodeDef*, std::vector<const NodeDef*>>;
Switches needed_switches(const Nodes& nodes, const Cut& cut);

// The loop whose variables go through `switches`.
Frame find_frame(const Nodes& nodes, const NodeDef& loop_condition,
                 const std::vector<const NodeDef*>& switches);

}  // namespace tenon::tensorflow
