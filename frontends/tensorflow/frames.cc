#include "frontends/tensorflow/frames.h"

#include <set>

#include "core/error.h"

namespace tenon::tensorflow {
namespace {

bool is(const NodeDef& node, const char* op) { return node.op == op || node.op == cat("Ref", op); }

const NodeDef& expect(const NodeDef& node, const char* op) {
  if (!is(node, op))
    unimplemented(describe(node), ": expected ", op, " here, as tf.while_loop makes a loop");
  return node;
}

std::string frame_name(const NodeDef& enter) {
  const auto* name = enter.find<std::string>("frame_name");
  return name != nullptr ? *name : "";
}

// The Enter nodes of values that stay the same. `seen` has the nodes at which the search ends.
std::vector<const NodeDef*> invariants(const Nodes& nodes, const std::string& frame,
                                       std::vector<const NodeDef*> pending,
                                       std::set<const NodeDef*> seen) {
  std::vector<const NodeDef*> found;
  while (!pending.empty()) {
    const NodeDef& node = *pending.back();
    pending.pop_back();
    if (!seen.insert(&node).second) continue;
    if (is(node, "Enter") && frame_name(node) == frame) {
      found.push_back(&node);
      continue;
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) pending.push_back(&nodes.input_of(node, i));
  }
  return found;
}

}  // namespace

const NodeDef& loop_condition(const Nodes& nodes, const NodeDef& exit) {
  return expect(nodes.input_of(expect(nodes.input_of(exit, 0), "Switch"), 1), "LoopCond");
}

Frame find_frame(const Nodes& nodes, const NodeDef& loop_condition) {
  Frame frame{.loop = {.name = loop_condition.name + "/loop", .op = "While"}};
  Strings control_inputs;
  const auto add_argument = [&](const NodeDef& enter, const NodeDef& inside, const NodeDef& next) {
    const int position = static_cast<int>(frame.loop.inputs.size());
    nodes.input_of(enter, 0);
    frame.loop.inputs.push_back(enter.inputs[0]);
    control_inputs.insert(control_inputs.end(), enter.inputs.begin() + 1, enter.inputs.end());
    frame.body.arguments[{inside.name, 0}] = position;
    frame.body.results.push_back(next.name);
    return position;
  };

  std::string name;
  std::vector<const NodeDef*> roots = {&loop_condition};
  std::set<const NodeDef*> variables;
  for (const NodeDef& node : nodes.all()) {
    if (!is(node, "Switch") || &nodes.input_of(node, 1) != &loop_condition) continue;
    const NodeDef& merge = expect(nodes.input_of(node, 0), "Merge");
    const NodeDef& enter = expect(nodes.input_of(merge, 0), "Enter");
    const NodeDef& next = expect(nodes.input_of(merge, 1), "NextIteration");
    const int position = add_argument(enter, merge, next);
    frame.body.arguments[{node.name, 1}] = position;
    frame.results[node.name] = position;
    name = frame_name(enter);
    roots.push_back(&next);
    variables.insert({&node, &merge});
  }
  for (const NodeDef* enter : invariants(nodes, name, roots, variables))
    add_argument(*enter, *enter, *enter);

  frame.body.num_arguments = frame.loop.inputs.size();
  frame.condition = {frame.body.arguments, frame.body.num_arguments, {loop_condition.name}};
  frame.loop.inputs.insert(frame.loop.inputs.end(), control_inputs.begin(), control_inputs.end());
  return frame;
}

}  // namespace tenon::tensorflow
