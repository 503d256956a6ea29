#include "core/runtime/partitioning.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/graph/analysis.h"
#include "core/loops/region.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

// It keeps the work linear in the size of the graph.
constexpr int kMaxRounds = 8;

const OpDef& partition_op() {
  static const auto* const op = new OpDef{.name = "Partition"};
  return *op;
}

// Each node has a level, which is odd if it is claimed and even if not, and is no lower than that
// of any node that it reads. A partition is all the nodes of one odd level. A path that leaves a
// level can never come back to it, so there are no cycles.
class Partitioner {
 public:
  Partitioner(std::vector<const Node*> nodes, const Placer& placer, Plan& plan)
      : nodes_(std::move(nodes)), placer_(placer), plan_(plan), readers_(plan.graph->num_values()) {
    for (const Node* node : nodes_) {
      for (const Value input : node->inputs) {
        if (input) readers_[viewed(input).id()].push_back(node);
      }
    }
    for (const Value output : plan.graph->outputs())
      readers_[viewed(output).id()].push_back(nullptr);
  }

  std::vector<const Node*> run() {
    assign_levels();
    // A piece that goes to the host may strand its neighbours.
    for (int round = 0; round < kMaxRounds && drop_stranded_pieces(); ++round) assign_levels();
    std::map<int, std::vector<const Node*>> by_level;
    for (const Node* node : nodes_) by_level[level(node)].push_back(node);
    std::vector<const Node*> steps;
    for (const auto& [number, group] : by_level) {
      if (number % 2 == 1) {
        steps.push_back(&add_partition(group));
      } else {
        steps.insert(steps.end(), group.begin(), group.end());
      }
    }
    return steps;
  }

 private:
  bool is_claimed(const Node& node) const {
    return !node.op->has(kBuiltIn) && plan_.assignment(node).choice.is_claim();
  }

  bool is_fallback(const Node* node) const {
    return levels_.contains(node) && !node->op->has(kBuiltIn) &&
           !plan_.assignment(*node).refusal.empty();
  }

  // Inputs and constants have 0, and so has null, which stands for the graph's outputs.
  int level(const Node* node) const {
    const auto found = levels_.find(node);
    return found == levels_.end() ? 0 : found->second;
  }

  // Nothing moves ahead of a read of sizes, since its symbols may be needed.
  void assign_levels() {
    int floor = 0;
    int highest = 0;
    for (const Node* node : nodes_) {
      const bool reads_sizes = ends_segment(*node);
      int number = reads_sizes ? highest : floor;
      for (const Value input : node->inputs) {
        if (input) number = std::max(number, level(&viewed(input).node()));
      }
      if ((number % 2 == 1) != is_claimed(*node)) ++number;
      levels_[node] = number;
      highest = std::max(highest, number);
      if (reads_sizes) floor = number;
    }
  }

  // Of the claimed nodes, within each level.
  std::vector<std::vector<const Node*>> connected_pieces() const {
    std::vector<std::vector<const Node*>> pieces;
    std::set<const Node*> seen;
    for (const Node* first : nodes_) {
      if (!is_claimed(*first) || !seen.insert(first).second) continue;
      std::vector<const Node*>& piece = pieces.emplace_back(1, first);
      for (size_t i = 0; i < piece.size(); ++i) {
        for (const auto& [value, neighbour] : edges_of(*piece[i])) {
          if (level(neighbour) == level(first) && seen.insert(neighbour).second)
            piece.push_back(neighbour);
        }
      }
    }
    return pieces;
  }

  // The id of each value that the node reads or makes in a run, with each node at its other end.
  std::vector<std::pair<int, const Node*>> edges_of(const Node& node) const {
    std::vector<std::pair<int, const Node*>> edges;
    for (const Value input : node.inputs) {
      if (input && !viewed(input).is_constant())
        edges.emplace_back(viewed(input).id(), &viewed(input).node());
    }
    for (const Value output : node.outputs()) {
      for (const Node* reader : readers_[output.id()]) edges.emplace_back(output.id(), reader);
    }
    return edges;
  }

  // Moving a tensor costs about as much as one op that only passes over it. A piece that touches no
  // fallback stays: the user has asked for this device.
  bool is_worth_the_transfers(const std::vector<const Node*>& piece) const {
    std::set<int> crossing;
    bool touches_fallback = false;
    for (const Node* node : piece) {
      if (!has_loop_form(*node)) return true;
      for (const auto& [value, neighbour] : edges_of(*node)) {
        if (level(neighbour) != level(node)) crossing.insert(value);
        touches_fallback |= is_fallback(neighbour);
      }
    }
    return !touches_fallback || piece.size() >= crossing.size();
  }

  // Whether there were any.
  bool drop_stranded_pieces() {
    bool has_dropped = false;
    for (const std::vector<const Node*>& piece : connected_pieces())
      has_dropped |= !is_worth_the_transfers(piece) && give_to_host(piece);
    return has_dropped;
  }

  bool give_to_host(const std::vector<const Node*>& piece) {
    std::vector<Assignment> assignments;
    for (const Node* node : piece) {
      StatusOr<Assignment> assignment = placer_.try_assign_to_host(*node);
      if (!assignment.ok()) return false;
      assignments.push_back(*std::move(assignment));
      assignments.back().refusal = "it would cost more to move its operands";
    }
    for (size_t i = 0; i < piece.size(); ++i)
      plan_.assignments[piece[i]->first_value_id] = std::move(assignments[i]);
    return true;
  }

  const Node& add_partition(const std::vector<const Node*>& members) {
    Fusion fusion{.node = {.op = &partition_op(), .sources = members[0]->sources},
                  .members = members};
    const auto is_outside = [&](const Node* reader) { return level(reader) != level(members[0]); };
    for (const Node* member : members) {
      for (const Value output : member->outputs()) {
        if (std::ranges::none_of(readers_[output.id()], is_outside)) continue;
        fusion.outputs.push_back(output);
        fusion.node.types.push_back(output.type());
      }
    }
    Assignment assignment = plan_.assignment(*members[0]);
    assignment.choice.partition = std::make_shared<Partition>(members, fusion.outputs);
    fusion.node.inputs = assignment.choice.partition->inputs;
    return plan_.add_fusion(std::move(fusion), std::move(assignment));
  }

  std::vector<const Node*> nodes_;
  const Placer& placer_;
  Plan& plan_;
  std::vector<std::vector<const Node*>> readers_;  // by value id
  std::map<const Node*, int> levels_;
};

}  // namespace

std::vector<const Node*> form_partitions(std::vector<const Node*> nodes, const Placer& placer,
                                         Plan& plan) {
  if (placer.device().type().kernels(TENON_OP_GRAPH).empty()) return nodes;
  return Partitioner(std::move(nodes), placer, plan).run();
}

}  // namespace tenon
