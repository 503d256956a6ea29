// A node of the graph as a plugin sees it.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "core/graph/graph.h"
#include "core/kernels/partition.h"
#include "core/loops/loop_program.h"
#include "tenon/plugin.h"

namespace tenon {

// The form in which a kernel takes a node: as TENON_OP_LOOP, as TENON_OP_GRAPH, or else as itself.
struct KernelForm {
  std::shared_ptr<const LoopProgram> loop;
  std::shared_ptr<const Partition> partition;
  // The inputs that have room along an axis, as core/growth.h describes, with that axis.
  std::map<size_t, int64_t> grown_inputs;
};

// Owns all that its TenonNode points to, except what belongs to `node` and `form`.
class AbiNode {
 public:
  // Without `symbols`, the dimensions that depend on them are unknown.
  AbiNode(const Node& node, const KernelForm& form, const SymbolValues* symbols);
  AbiNode(const AbiNode&) = delete;
  AbiNode& operator=(const AbiNode&) = delete;

  const TenonNode* get() const { return &abi_; }

  // By input; null for those that are not constant.
  void set_constants(std::span<const void* const> constants);
  void set_dims(size_t input, const int64_t* dims) { operands_[input]->dims = dims; }

 private:
  std::span<const int64_t> keep(const Shape& dims);
  void add_operand(const TensorType& type, bool is_constant, int64_t axis_with_room = -1);
  TenonAttr to_abi(const std::string& name, const AttrValue& value);
  void add_graph(const Partition& partition);

  const SymbolValues* symbols_;  // during construction only
  Ints ints_;                    // reserved in full at the start, so that it never moves
  std::vector<TenonTensor> tensors_;
  std::vector<TenonTensor*> operands_;  // the inputs, then the outputs
  std::vector<TenonAttr> attrs_;
  TenonNode abi_{};
  // For a partition.
  std::vector<std::unique_ptr<AbiNode>> members_;
  std::vector<TenonGraphNode> graph_nodes_;
  std::vector<const TenonGraphNode*> graph_pointers_;
  std::string key_;
  TenonGraph graph_{};
};

// Whether a kernel may treat the input as a constant. A node in the prologue runs just once, so it
// has no use for that.
inline bool is_constant_input(const Node& node, size_t input) {
  return node.inputs[input] && node.inputs[input].is_constant() && !node.is_constant;
}

}  // namespace tenon
