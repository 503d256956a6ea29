// A node of the graph as a plugin sees it.
#pragma once

#include <span>
#include <vector>

#include "core/graph/graph.h"
#include "core/loops/loop_program.h"
#include "tenon/plugin.h"

namespace tenon {

// Owns all that its TenonNode points to, except what belongs to `node` and `loop`.
class AbiNode {
 public:
  // With `loop`, the node appears as TENON_OP_LOOP. Without `symbols`, the dimensions that depend
  // on them are unknown.
  AbiNode(const Node& node, const LoopProgram* loop, const SymbolValues* symbols);
  AbiNode(const AbiNode&) = delete;
  AbiNode& operator=(const AbiNode&) = delete;

  const TenonNode* get() const { return &abi_; }

  void set_constant(size_t input, const void* values) { operands_[input]->constant = values; }

 private:
  std::span<const int64_t> keep(const Shape& dims);
  void add_operand(const TensorType& type, bool is_constant);
  TenonAttr to_abi(const std::string& name, const AttrValue& value);

  const SymbolValues* symbols_;  // during construction only
  Ints ints_;                    // reserved in full at the start, so that it never moves
  std::vector<TenonTensor> tensors_;
  std::vector<TenonTensor*> operands_;  // the inputs, then the outputs
  std::vector<TenonAttr> attrs_;
  TenonNode abi_{};
};

// Whether a kernel may treat the input as a constant. A node in the prologue runs just once, so it
// has no use for that.
inline bool is_constant_input(const Node& node, size_t input) {
  return node.inputs[input] && node.inputs[input].is_constant() && !node.is_constant;
}

}  // namespace tenon
