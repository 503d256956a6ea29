#include "core/kernels/abi_node.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/error.h"
#include "core/growth.h"
#include "core/host_memory.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

// How many integers the node's operands, attributes and params take at most.
size_t count_ints(const Node& node, const LoopProgram* loop) {
  size_t count = loop != nullptr ? loop->params().size() : 0;
  for (const Value input : node.inputs) count += input ? 2 * input.rank() : 0;
  for (const TensorType& type : node.types) count += 2 * type.shape.size();
  for (const auto& [name, value] : node.attrs) {
    const auto* shape = std::get_if<Shape>(&value);
    count += shape != nullptr ? shape->size() : 1;
  }
  return count;
}

}  // namespace

AbiNode::AbiNode(const Node& node, const KernelForm& form, const SymbolValues* symbols)
    : symbols_(symbols) {
  const LoopProgram* const loop = form.loop.get();
  ints_.reserve(count_ints(node, loop));
  tensors_.reserve(node.inputs.size() + node.types.size());
  operands_.reserve(tensors_.capacity());
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i]) {
      const auto grown = form.grown_inputs.find(i);
      add_operand(node.inputs[i].type(), loop == nullptr && is_constant_input(node, i),
                  grown != form.grown_inputs.end() ? grown->second : -1);
    } else {
      operands_.push_back(nullptr);
    }
  }
  for (const TensorType& type : node.types) add_operand(type, false);
  if (loop == nullptr) {
    for (const auto& [name, value] : node.attrs) attrs_.push_back(to_abi(name, value));
  }
  abi_ = {
      .struct_size = sizeof abi_,
      .op = loop != nullptr ? TENON_OP_LOOP : node.op->name.c_str(),
      .inputs = operands_.data(),
      .outputs = operands_.data() + node.inputs.size(),
      .attrs = attrs_.data(),
      .num_inputs = static_cast<int32_t>(node.inputs.size()),
      .num_outputs = static_cast<int32_t>(node.types.size()),
      .num_attrs = static_cast<int32_t>(attrs_.size()),
      .loop = loop != nullptr ? &loop->abi() : nullptr,
      .loop_params = loop != nullptr && symbols != nullptr ? keep(loop->params()).data() : nullptr};
  if (form.partition) add_graph(*form.partition);
}

void AbiNode::add_graph(const Partition& partition) {
  graph_nodes_.reserve(partition.members.size());
  key_ = partition.key;
  for (const Partition::Member& member : partition.members) {
    members_.push_back(std::make_unique<AbiNode>(*member.node, KernelForm(), symbols_));
    graph_nodes_.push_back({sizeof(TenonGraphNode), members_.back()->get(), member.inputs.data(),
                            member.outputs.data()});
    graph_pointers_.push_back(&graph_nodes_.back());
    if (symbols_ != nullptr) key_ += cat(" ", join(members_.back()->ints_));
  }
  graph_ = {.struct_size = sizeof graph_,
            .nodes = graph_pointers_.data(),
            .num_nodes = static_cast<int32_t>(members_.size()),
            .num_values = partition.num_values,
            .outputs = partition.outputs.data(),
            .key = key_.c_str()};
  abi_.op = TENON_OP_GRAPH;
  abi_.graph = &graph_;
}

void AbiNode::set_constants(std::span<const void* const> constants) {
  for (size_t i = 0; i < constants.size(); ++i) {
    if (constants[i] != nullptr) operands_[i]->constant = constants[i];
  }
  for (size_t m = 0; m < members_.size(); ++m) {
    for (int32_t i = 0; i < members_[m]->abi_.num_inputs; ++i) {
      const int32_t value = graph_nodes_[m].inputs[i];
      if (value >= 0 && value < std::ssize(constants))
        members_[m]->operands_[i]->constant = constants[value];
    }
  }
}

std::span<const int64_t> AbiNode::keep(const Shape& dims) {
  for (const Dim& dim : dims) {
    const int64_t unbound = dim.is_constant() ? dim.value() : TENON_UNKNOWN_DIM;
    ints_.push_back(symbols_ != nullptr ? dim.evaluate(*symbols_) : unbound);
  }
  return std::span(ints_).last(dims.size());
}

void AbiNode::add_operand(const TensorType& type, bool is_constant, int64_t axis_with_room) {
  const std::span<const int64_t> dims = keep(type.shape);
  ints_.resize(ints_.size() + dims.size(), TENON_UNKNOWN_DIM);
  const std::span<int64_t> strides = std::span(ints_).last(dims.size());
  if (std::ranges::count(dims, TENON_UNKNOWN_DIM) == 0) {
    element_count(dims);  // checks the limits
    std::exclusive_scan(dims.rbegin(), dims.rend(), strides.rbegin(), int64_t{1},
                        std::multiplies());
    if (axis_with_room >= 0)
      std::ranges::copy(strides_with_room(dims, axis_with_room), strides.begin());
  }
  tensors_.push_back({.struct_size = sizeof(TenonTensor),
                      .dtype = static_cast<TenonDType>(type.dtype),
                      .rank = static_cast<int32_t>(dims.size()),
                      .dims = dims.data(),
                      .strides = strides.data(),
                      .is_constant = is_constant ? 1 : 0});
  operands_.push_back(&tensors_.back());
}

TenonAttr AbiNode::to_abi(const std::string& name, const AttrValue& value) {
  const auto scalar = [&](TenonAttrType type, int64_t number) {
    return TenonAttr{name.c_str(), type, 0, 1, &ints_.emplace_back(number)};
  };
  const auto list = [&](TenonAttrType type, std::span<const int64_t> numbers) {
    return TenonAttr{name.c_str(), type, 1, std::ssize(numbers), numbers.data()};
  };
  if (const auto* number = std::get_if<int64_t>(&value)) return scalar(TENON_ATTR_INT, *number);
  if (const auto* flag = std::get_if<bool>(&value)) return scalar(TENON_ATTR_BOOL, *flag ? 1 : 0);
  if (const auto* dtype = std::get_if<DType>(&value)) {
    return scalar(TENON_ATTR_TYPE, static_cast<int64_t>(*dtype));
  }
  if (const auto* ints = std::get_if<Ints>(&value)) return list(TENON_ATTR_INT, *ints);
  if (const auto* shape = std::get_if<Shape>(&value)) return list(TENON_ATTR_SHAPE, keep(*shape));
  if (const auto* real = std::get_if<double>(&value))
    return {name.c_str(), TENON_ATTR_FLOAT, 0, 1, real};
  // Only Constant has a tensor attribute, and no kernel sees it.
  const auto& text = std::get<std::string>(value);
  return {name.c_str(), TENON_ATTR_STRING, 0, std::ssize(text), text.c_str()};
}

}  // namespace tenon
