#include "core/passes/rewrite.h"

#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

// Rules converge in a few rounds. Stopping early leaves a correct graph.
constexpr int kMaxRounds = 32;
// A long chain that folds into one node would otherwise copy an ever longer list.
constexpr size_t kMaxSources = 64;

std::string node_key(const Node& node, const Values& inputs) {
  std::vector<int> ids;
  for (const Value input : inputs) ids.push_back(input ? input.id() : -1);
  if (node.op->has(kCommutative)) std::ranges::sort(ids);
  std::string key = cat(node.op->name, "(", join(ids), ")");
  for (const auto& [name, value] : node.attrs) key += identity_key(value) + ";";
  return key;
}

class Round {
 public:
  Round(const Graph& old, const Rules& rules)
      : rules_(rules),
        old_uses_(count_uses(old)),
        copies_(old.num_values()),
        graph_(std::make_unique<Graph>(TraceContext{old.context().fixed, old.context().evaluate})) {
    for (const Guard& guard : old.guards()) (void)graph_->assume(guard);
    for (const Value input : old.inputs()) {
      record(input, graph_->add_input(input.node().attr<std::string>("name"), input.type()));
    }
    for (const Node* node : live_nodes(old)) {
      if (node->op->name != "Input")
        with_context([&] { return describe(*node); }, [&] { copy(*node); });
    }
    for (const Value output : old.outputs()) graph_->add_output(copies_[output.id()]);
  }

  bool changed() const { return changed_; }
  std::unique_ptr<Graph> take() { return std::move(graph_); }

 private:
  void copy(const Node& node) {
    Values inputs;
    for (const Value input : node.inputs) inputs.push_back(input ? copies_[input.id()] : Value());
    Values fresh;
    Values& results = node.op->has(kStateful) ? fresh : seen_[node_key(node, inputs)];
    if (results.empty()) {
      graph_->set_sources(node.sources);
      results = graph_->add_node(*node.op, inputs, node.attrs);
      uses_.extend(*graph_, 0);
      if (results.size() == 1) results[0] = apply_rules(results[0]);
    } else if (!inputs.empty()) {
      // The operands have lost a reader, which a rule may have been waiting for.
      changed_ = true;
    }
    for (int i = 0; i < std::ssize(results); ++i) record(node.output(i), results[i]);
  }

  Value apply_rules(Value root) {
    for (size_t next = 0; next < rules_.size();) {
      const int known = graph_->num_values();
      const Value replacement = rules_[next++](root, uses_);
      uses_.extend(*graph_, 1);
      if (!replacement) continue;
      changed_ = true;
      // An older value has been through the rules, and has readers already.
      if (replacement.id() < known) return replacement;
      uses_.add(replacement, -1);
      root = replacement;
      next = 0;
    }
    return root;
  }

  void record(Value old, Value copy) {
    copies_[old.id()] = copy;
    uses_.extend(*graph_, 0);
    uses_.add(copy, old_uses_[old.id()]);
  }

  const Rules& rules_;
  std::vector<int> old_uses_;
  Values copies_;
  std::unique_ptr<Graph> graph_;
  Uses uses_;
  std::unordered_map<std::string, Values> seen_;
  bool changed_ = false;
};

}  // namespace

std::unique_ptr<Graph> rewrite(const Graph& graph, const Rules& rules) {
  std::unique_ptr<Graph> result;
  for (int i = 0; i < kMaxRounds; ++i) {
    Round round(result ? *result : graph, rules);
    result = round.take();
    if (!round.changed()) break;
  }
  return result;
}

void inherit_sources(const Values& values) {
  if (values.empty()) return;
  Graph& graph = values[0].graph();
  Sources merged;
  const auto add = [&](const Sources& sources) {
    for (const std::string& source : sources) {
      if (merged.size() < kMaxSources && std::ranges::count(merged, source) == 0)
        merged.push_back(source);
    }
  };
  for (const Value value : values) add(value.node().sources);
  add(graph.sources());
  graph.set_sources(std::move(merged));
}

Value rebuild(Value root, const Values& inputs, const Attrs& changes) {
  return root.graph().add_node(*root.node().op, inputs, root.node().attrs.with(changes)).at(0);
}

}  // namespace tenon
