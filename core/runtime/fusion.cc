#include "core/runtime/fusion.h"

#include <algorithm>
#include <map>

#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/loops/lower.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

// These keep the time to compile linear in the size of the graph.
constexpr size_t kMaxMembers = 128;
constexpr int kMaxReach = 512;

// The dimensions that guards have made equal, such as those of the operands of an Add.
class EqualDims {
 public:
  void learn_from(const Node& node) {
    if (!node.op->has(kElementwise)) return;
    const Shape& shape = node.types[0].shape;
    for (const Value input : node.inputs) {
      const Shape own = with_rank(input.shape(), std::ssize(shape));
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (own[axis] == 1 || own[axis] == shape[axis]) continue;
        const Dim a = canonical(own[axis]);
        const Dim b = canonical(shape[axis]);
        if (a == b || (a.is_constant() && b.is_constant())) continue;
        replacements_.emplace((a.is_constant() ? b : a).to_string(), a.is_constant() ? a : b);
      }
    }
  }

  Shape shape_of(Value value) const {
    Shape shape = value.shape();
    for (Dim& dim : shape) dim = canonical(dim);
    return shape;
  }

 private:
  Dim canonical(Dim dim) const {
    while (!dim.is_constant() && !replacements_.empty()) {
      const auto found = replacements_.find(dim.to_string());
      if (found == replacements_.end()) break;
      dim = found->second;
    }
    return dim;
  }

  std::map<std::string, Dim> replacements_;
};

class Fuser {
 public:
  Fuser(const std::vector<const Node*>& nodes, const Placer& placer, Plan& plan)
      : nodes_(nodes),
        placer_(placer),
        plan_(plan),
        steps_(nodes),
        readers_(plan.graph->num_values()) {
    for (int i = 0; i <= std::ssize(nodes); ++i) {
      positions_.push_back(i);
      for (const Value input : i < std::ssize(nodes) ? nodes[i]->inputs : plan.graph->outputs()) {
        if (input) readers_[viewed(input).id()].push_back(i);
      }
    }
  }

  // A region never spans a read of sizes: the symbols that follow are not known before it.
  std::vector<const Node*> run() {
    for (int end = static_cast<int>(nodes_.size()); end > 0;) {
      int begin = end - 1;
      while (begin > 0 && !ends_segment(*nodes_[begin - 1])) --begin;
      EqualDims dims;
      for (int i = begin; i < end; ++i) dims.learn_from(*nodes_[i]);
      for (int root = end; root-- > begin;) {
        if (is_free(root)) grow(root, std::max(begin, root - kMaxReach), dims);
      }
      end = begin;
    }
    std::erase(steps_, nullptr);
    return steps_;
  }

 private:
  const KernelChoice& choice(int index) const { return plan_.assignment(*nodes_[index]).choice; }

  bool is_free(int index) const {
    return steps_[index] == nodes_[index] && !nodes_[index]->op->has(kBuiltIn) &&
           choice(index).loop && placer_.compiles_for(*choice(index).device);
  }

  void grow(int root, int first, const EqualDims& dims) {
    Region region(*nodes_[root], [&](Value value) { return dims.shape_of(value); });
    std::vector<int> joined;
    for (int i = root;
         i-- > first && joined.size() + 1 < kMaxMembers && plan_.debugger.may_rewrite();) {
      if (!is_related(region, *nodes_[i]) || !is_free(i) || choice(i).device != choice(root).device)
        continue;
      // The region runs where its root stood, so no step before that may need what it makes.
      const std::vector<int>& readers = readers_[nodes_[i]->first_value_id];
      if (std::ranges::any_of(readers, [&](int reader) { return positions_[reader] < root; }))
        continue;
      const bool is_output =
          std::ranges::any_of(readers, [&](int reader) { return positions_[reader] > root; });
      if (!region.try_add(*nodes_[i], is_output)) continue;
      plan_.debugger.count_rewrite("fusion", *nodes_[i]);
      positions_[i] = root;
      joined.push_back(i);
    }
    const Node* fused = add_fusion(region, plan_.assignment(*nodes_[root]));
    if (fused != nullptr) steps_[root] = fused;
    for (const int member : joined) {
      if (fused != nullptr) steps_[member] = nullptr;
      if (fused == nullptr) positions_[member] = member;
    }
  }

  // It feeds the region, or reads the same data.
  static bool is_related(const Region& region, const Node& node) {
    const auto is_shared = [&](Value input) {
      return input && !input.is_constant() && region.reads(input);
    };
    return !node.types.empty() &&
           (region.reads(node.output()) || std::ranges::any_of(node.inputs, is_shared));
  }

  // Null if the device declines it.
  const Node* add_fusion(const Region& region, Assignment assignment) {
    Fusion fusion{.node = stand_in_for(region)};
    for (const Region::Output& output : region.outputs()) {
      fusion.outputs.push_back(output.value);
      fusion.node.types.push_back(output.value.type());
    }
    for (size_t i = region.members().size(); i-- > 0;)
      fusion.members.push_back(region.members()[i].node);
    std::shared_ptr<const LoopProgram> loop = lower_to_loops(region, fusion.node.inputs);
    StatusOr<KernelChoice> taken =
        offer_loop(fusion.node, *assignment.choice.device, std::move(loop));
    if (!taken.ok()) return nullptr;
    assignment.choice = *std::move(taken);
    return &plan_.add_fusion(std::move(fusion), std::move(assignment));
  }

  // An error names the member that can fault, as it would if that ran alone.
  static Node stand_in_for(const Region& region) {
    const Node& named =
        region.faulting() != nullptr ? *region.faulting() : *region.members()[0].node;
    return {.op = named.op, .sources = named.sources};
  }

  const std::vector<const Node*>& nodes_;
  const Placer& placer_;
  Plan& plan_;
  std::vector<const Node*> steps_;
  // By place in `nodes_`: where that node's work is done. One more stands for the graph's outputs.
  std::vector<int> positions_;
  std::vector<std::vector<int>> readers_;  // by value id
};

}  // namespace

std::vector<const Node*> fuse(const std::vector<const Node*>& nodes, const Placer& placer,
                              Plan& plan) {
  return Fuser(nodes, placer, plan).run();
}

}  // namespace tenon
