#include "core/passes/rewrite.h"

#include <algorithm>
#include <bit>

#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

// Rules converge in a few rounds. Stopping early leaves a correct graph.
constexpr int kMaxRounds = 32;
// A long chain that folds into one node would otherwise copy an ever longer list.
constexpr size_t kMaxSources = 64;

// Finds the earlier node of a graph that a node's copy would equal.
class EqualNodes {
 public:
  // `copies` has the copy of each value so far.
  EqualNodes(const Graph& graph, const Values& copies)
      : copies_(copies), slots_(std::bit_ceil(2 * graph.nodes().size() + 1)) {}

  // Null for the first of its kind.
  const Node* find_or_add(const Node& node) {
    if (node.op->has(kStateful)) return nullptr;
    const size_t hash = std::hash<std::string>()(write_key(node, key_));
    for (size_t i = hash;; ++i) {
      Slot& slot = slots_[i % slots_.size()];
      if (slot.node == nullptr) {
        slot = {hash, &node};
        return nullptr;
      }
      if (slot.hash == hash && write_key(*slot.node, other_key_) == key_) return slot.node;
    }
  }

 private:
  struct Slot {
    size_t hash;
    const Node* node;
  };

  const std::string& write_key(const Node& node, std::string& key) {
    ids_.assign(1, static_cast<int>(node.inputs.size()));
    for (const Value input : node.inputs) ids_.push_back(input ? copies_[input.id()].id() : -1);
    if (node.op->has(kCommutative)) std::sort(ids_.begin() + 1, ids_.end());
    key.assign(node.op->name).push_back('(');
    key.append(reinterpret_cast<const char*>(ids_.data()), ids_.size() * sizeof(int));
    for (const auto& [name, value] : node.attrs) key.append(identity_key(value)).push_back(';');
    return key;
  }

  const Values& copies_;
  std::vector<Slot> slots_;
  // Kept for their capacity.
  std::vector<int> ids_;
  std::string key_;
  std::string other_key_;
};

class Round {
 public:
  Round(const Graph& old, const Rules& rules)
      : rules_(rules),
        old_uses_(count_uses(old)),
        copies_(old.num_values()),
        seen_(old, copies_),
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
    if (const Node* equal = seen_.find_or_add(node)) {
      // The operands have lost a reader, which a rule may have been waiting for.
      changed_ |= !node.inputs.empty();
      for (int i = 0; i < std::ssize(node.types); ++i)
        record(node.output(i), copies_[equal->output(i).id()]);
      return;
    }
    Values inputs = node.inputs;
    for (Value& input : inputs) input = input ? copies_[input.id()] : Value();
    graph_->set_sources(node.sources);
    Values results = graph_->add_node(*node.op, std::move(inputs), node.attrs);
    uses_.extend(*graph_, 0);
    if (results.size() == 1) results[0] = apply_rules(results[0]);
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
  EqualNodes seen_;
  std::unique_ptr<Graph> graph_;
  Uses uses_;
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

bool any_applies(Graph& graph, const Rules& rules) {
  const Uses uses(count_uses(graph));
  const auto search = [&] {
    for (const Node* node : live_nodes(graph)) {
      if (node->types.size() != 1 || node->op->name == "Input") continue;
      for (const Rule& rule : rules) {
        if (rule(node->output(), uses)) return true;
      }
    }
    return false;
  };
  try {
    return search();
  } catch (const Error& error) {
    if (error.code() == StatusCode::kCancelled || error.code() == StatusCode::kDeadlineExceeded)
      throw;
    return true;  // `rewrite` will say at which node
  }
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
