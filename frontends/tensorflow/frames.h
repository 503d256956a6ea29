// TensorFlow 1's loops, which are cycles of Enter, Merge, Switch and NextIteration nodes.
#pragma once

#include <map>
#include <string>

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

// It has only the variables that `outer` needs. Training adds others, for the gradients.
Frame find_frame(const Nodes& nodes, const NodeDef& loop_condition, const Cut& outer);

}  // namespace tenon::tensorflow
