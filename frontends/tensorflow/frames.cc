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

// The nodes that the results and targets of a cut depend on, as far back as its arguments.
std::set<const NodeDef*> needed_by(const Nodes& nodes, const Cut& cut) {
  Strings pending = cut.results;
  pending.insert(pending.end(), cut.targets.begin(), cut.targets.end());
  std::set<const NodeDef*> needed;
  while (!pending.empty()) {
    const Reference reference(pending.back());
    pending.pop_back();
    if (reference.output.empty() && cut.arguments.contains({reference.node, reference.index}))
      continue;
    const NodeDef* node = nodes.find(reference.node);
    if (node != nullptr && needed.insert(node).second)
      pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
  }
  return needed;
}

// The other ways into a frame: the Enter of each value that stays the same, and the Merge of each
// variable that only the condition reads, whose Switch a frozen graph has lost. `seen` has the
// nodes at which the search ends.
std::vector<const NodeDef*> other_entries(const Nodes& nodes, const std::string& frame,
                                          std::vector<const NodeDef*> pending,
                                          std::set<const NodeDef*> seen) {
  const auto enters = [&](const NodeDef& node) {
    return is(node, "Enter") && frame_name(node) == frame;
  };
  std::vector<const NodeDef*> found;
  while (!pending.empty()) {
    const NodeDef& node = *pending.back();
    pending.pop_back();
    if (!seen.insert(&node).second) continue;
    if (enters(node)) {
      found.push_back(&node);
    } else if (is(node, "Merge") && enters(nodes.input_of(node, 0))) {
      found.push_back(&node);
      pending.push_back(&expect(nodes.input_of(node, 1), "NextIteration"));
    } else {
      for (size_t i = 0; i < node.inputs.size(); ++i) pending.push_back(&nodes.input_of(node, i));
    }
  }
  return found;
}

}  // namespace

const NodeDef& loop_condition(const Nodes& nodes, const NodeDef& exit) {
  return expect(nodes.input_of(expect(nodes.input_of(exit, 0), "Switch"), 1), "LoopCond");
}

Switches needed_switches(const Nodes& nodes, const Cut& cut) {
  Switches switches;
  for (const NodeDef* node : needed_by(nodes, cut)) {
    if (is(*node, "Switch")) switches[&nodes.input_of(*node, 1)].push_back(node);
  }
  return switches;
}

Frame find_frame(const Nodes& nodes, const NodeDef& loop_condition,
                 const std::vector<const NodeDef*>& switches) {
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
  for (const NodeDef* node : switches) {
    const NodeDef& merge = expect(nodes.input_of(*node, 0), "Merge");
    const NodeDef& enter = expect(nodes.input_of(merge, 0), "Enter");
    const NodeDef& next = expect(nodes.input_of(merge, 1), "NextIteration");
    const int position = add_argument(enter, merge, next);
    frame.body.arguments[{node->name, 1}] = position;
    frame.results[node->name] = position;
    name = frame_name(enter);
    roots.push_back(&next);
    variables.insert({node, &merge});
  }
  for (const NodeDef* entry : other_entries(nodes, name, roots, variables)) {
    if (is(*entry, "Merge")) {
      add_argument(nodes.input_of(*entry, 0), *entry, nodes.input_of(*entry, 1));
    } else {
      add_argument(*entry, *entry, *entry);
    }
  }

  frame.body.num_arguments = frame.loop.inputs.size();
  frame.condition = {frame.body.arguments, frame.body.num_arguments, {loop_condition.name}};
  frame.loop.inputs.insert(frame.loop.inputs.end(), control_inputs.begin(), control_inputs.end());
  return frame;
}

}  // namespace tenon::tensorflow
