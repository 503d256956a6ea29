// Op definitions. An op has one home, which holds its attributes, its type rule, its traits and,
// for a composite, its decomposition. docs/ops.md gives their meaning.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/graph.h"

namespace tenon {

enum Trait : uint32_t {
  // Each element of the result comes from the matching elements of the broadcast operands.
  kElementwise = 1 << 0,
  kCommutative = 1 << 1,
  // The result is the first operand's memory, under another type.
  kView = 1 << 2,
  // Never constant, whatever its operands.
  kRunTime = 1 << 3,
  // Has an effect: never merged or removed, and kept in order.
  kStateful = 1 << 4,
  // The executor does it; no device is asked.
  kBuiltIn = 1 << 5,
  // Can be the last stage of a fused matmul or convolution.
  kActivation = 1 << 6,
  // Its first operand and its result are images, laid out as the attribute `channels_last` says.
  kImage = 1 << 7,
  // A composite of reductions along rows and elementwise ops, which a compiler would rather have in
  // parts, to fuse with their neighbours.
  kRowWise = 1 << 8,
  // The executor does it on whole tensors, whose shapes may be known only afterwards. It ends its
  // segment.
  kCall = 1 << 9,
};

struct AttrDef {
  std::string name;
  AttrValue value;  // gives the type, and the default unless `required`
  bool required = false;
};

template <typename T>
AttrDef required(const std::string& name) {
  return {name, T{}, true};
}

class PluginOp;

struct OpDef {
  static constexpr int kAnyNumber = -1;

  bool has(Trait trait) const { return (traits & trait) != 0; }

  std::string name;
  int num_inputs = 1;
  // How many of the last inputs may be absent.
  int num_optional = 0;
  std::vector<AttrDef> attrs;
  uint32_t traits = 0;
  // Checks a node and gives the types of its results. What it cannot prove, it asks the node's
  // graph to assume.
  Types (*infer)(const Node& node) = nullptr;
  // For a composite: the same results from simpler ops, added to the graph of `inputs`.
  Values (*decompose)(const Values& inputs, const Attrs& attrs) = nullptr;
  // Optional: the op on small integer tensors whose elements are dimensions.
  std::optional<Shape> (*track)(const Node& node, const std::vector<Shape>& operands) = nullptr;
  // For a product: the multiply-adds of its plain formula, by which a profile gives its rate.
  Dim (*multiply_adds)(const Node& node) = nullptr;
  // Rises when the op gains an attribute, input or value that existing kernels would mishandle.
  int revision = 1;
  const PluginOp* plugin = nullptr;  // if a plugin defines it
};

// The core's own, sorted by name.
const std::vector<OpDef>& all_ops();
const OpDef* find_op(std::string_view name);
// Throws if there is none.
const OpDef& op_named(std::string_view name);

// Whether the nodes after it may use symbols that only its run can give values.
inline bool ends_segment(const Node& node) { return node.types.empty() || node.op->has(kCall); }

// Checks the number of the node's inputs and gives it `attrs`, with the defaults filled in.
void complete_node(Node& node, const Attrs& attrs);

// The families, one a file.
std::vector<OpDef> built_in_ops();
std::vector<OpDef> elementwise_ops();
std::vector<OpDef> activation_ops();
std::vector<OpDef> movement_ops();
std::vector<OpDef> reduction_ops();
std::vector<OpDef> normalization_ops();
std::vector<OpDef> matmul_ops();
std::vector<OpDef> attention_ops();
std::vector<OpDef> window_ops();
std::vector<OpDef> resize_ops();
std::vector<OpDef> box_ops();
std::vector<OpDef> fourier_ops();
std::vector<OpDef> random_ops();
std::vector<OpDef> quantization_ops();
std::vector<OpDef> control_ops();
std::vector<OpDef> sequence_ops();

}  // namespace tenon
