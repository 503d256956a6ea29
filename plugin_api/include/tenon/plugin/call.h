// Read-only C++ views of what the host passes to a kernel. They live no longer than the call.
#pragma once

#include <cstdint>
#include <new>
#include <span>
#include <string>
#include <string_view>

#include "tenon/plugin.h"
#include "tenon/plugin/error.h"
#include "tenon/plugin/struct_size.h"

namespace tenon::plugin {

using Dims = std::span<const int64_t>;

inline int64_t product(Dims dims) {
  int64_t result = 1;
  for (const int64_t dim : dims) result *= dim;
  return result;
}

inline std::string_view view(TenonString text) { return {text.data, text.size}; }

// An input or output of a node.
class Operand {
 public:
  Operand(const TenonTensor* tensor, const TenonMemory* memory)
      : tensor_(tensor), memory_(memory) {}

  // False for an optional input that is absent.
  explicit operator bool() const { return tensor_ != nullptr; }

  TenonDType dtype() const { return tensor_->dtype; }
  int rank() const { return tensor_->rank; }
  Dims dims() const { return {tensor_->dims, static_cast<size_t>(rank())}; }
  Dims strides() const { return {tensor_->strides, static_cast<size_t>(rank())}; }
  // A negative axis counts from the end.
  int64_t dim(int64_t axis) const { return tensor_->dims[axis < 0 ? axis + rank() : axis]; }
  // The number of elements, from `bind` on.
  int64_t size() const { return product(dims()); }

  bool is_constant() const { return adopt(tensor_).is_constant != 0; }
  // The values of a constant during `prepare`, or of a size input during `infer`.
  template <typename T = void>
  const T* constant() const {
    return static_cast<const T*>(adopt(tensor_).constant);
  }

  // Where the values are, during `run`; `data` is for devices that work on host memory.
  TenonMemory memory() const { return *memory_; }
  template <typename T = void>
  T* data() const {
    return static_cast<T*>(tenon_address(*memory_));
  }

 private:
  const TenonTensor* tensor_;
  const TenonMemory* memory_;
};

// One use of an op.
class Node {
 public:
  explicit Node(const TenonNode* node, const TenonMemory* inputs = nullptr,
                const TenonMemory* outputs = nullptr)
      : node_(adopt(node)), inputs_(inputs), outputs_(outputs) {}

  const TenonNode& node() const { return node_; }
  std::string_view op() const { return node().op; }

  int num_inputs() const { return node().num_inputs; }
  int num_outputs() const { return node().num_outputs; }
  // An index past the last input gives an absent operand.
  Operand input(int64_t index) const {
    if (index >= num_inputs()) return {nullptr, nullptr};
    return {node().inputs[index], inputs_ != nullptr ? inputs_ + index : nullptr};
  }
  Operand output(int64_t index = 0) const {
    return {node().outputs[index], outputs_ != nullptr ? outputs_ + index : nullptr};
  }

  bool has_attr(std::string_view name) const { return find(name) != nullptr; }
  // The values of an INT, BOOL, TYPE or SHAPE attribute.
  Dims integers(std::string_view name) const {
    const TenonAttr& found = attr(name, TENON_ATTR_INT);
    return {static_cast<const int64_t*>(found.values), static_cast<size_t>(found.count)};
  }
  int64_t integer(std::string_view name) const { return integers(name)[0]; }
  bool flag(std::string_view name) const { return integer(name) != 0; }
  double real(std::string_view name) const {
    return *static_cast<const double*>(attr(name, TENON_ATTR_FLOAT).values);
  }
  std::string_view text(std::string_view name) const {
    const TenonAttr& found = attr(name, TENON_ATTR_STRING);
    return {static_cast<const char*>(found.values), static_cast<size_t>(found.count)};
  }

 private:
  const TenonAttr* find(std::string_view name) const {
    for (const TenonAttr& candidate : std::span(node().attrs, node().num_attrs)) {
      if (name == candidate.name) return &candidate;
    }
    return nullptr;
  }

  // INT stands for each type whose values are int64_t.
  const TenonAttr& attr(std::string_view name, TenonAttrType wanted) const {
    const TenonAttr* found = find(name);
    if (found == nullptr) throw Error(TENON_INTERNAL, "no attribute '" + std::string(name) + "'");
    const bool is_integer = found->type != TENON_ATTR_STRING && found->type != TENON_ATTR_FLOAT;
    if ((is_integer ? TENON_ATTR_INT : found->type) != wanted)
      throw Error(TENON_INTERNAL, "the attribute '" + std::string(name) + "' has another type");
    return *found;
  }

  TenonNode node_;
  const TenonMemory* inputs_;
  const TenonMemory* outputs_;
};

// A node, and all else that a stage of its kernel is given.
class Call : public Node {
 public:
  explicit Call(const TenonCall* call)
      : Node(call->node, call->inputs, call->outputs),
        call_(adopt(call)),
        settings_(adopt(call->settings)) {}

  const TenonCall& raw() const { return call_; }
  const TenonSettings& settings() const { return settings_; }
  // What `open` and `create_queue` gave. The queue is there during `run`.
  template <typename T>
  T* device() const {
    return static_cast<T*>(call_.device);
  }
  template <typename T>
  T* queue() const {
    return static_cast<T*>(call_.queue);
  }
  // During `run`; `scratch` is for devices that work on host memory.
  TenonMemory scratch_memory() const { return call_.scratch; }
  void* scratch() const { return tenon_address(call_.scratch); }

  // A copy of `text` in the host's storage, for an output. During `run`.
  TenonString make_string(std::string_view text) const {
    if (text.empty()) return {"", 0};
    if (call_.allocate_string == nullptr)
      throw Error(TENON_FAILED_PRECONDITION, "this host has no room for new strings");
    char* const bytes = call_.allocate_string(call_.string_store, text.size());
    if (bytes == nullptr) throw std::bad_alloc();
    return {bytes, text.copy(bytes, text.size())};
  }

 private:
  TenonCall call_;
  TenonSettings settings_;
};

}  // namespace tenon::plugin
