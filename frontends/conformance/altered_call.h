// A copy of a call whose inputs can be described differently, to put a kernel through a stage
// again.
#pragma once

#include <span>
#include <vector>

#include "core/devices/device.h"

namespace tenon::conformance {

// It has the members that come before a run, and is valid as long as the original.
class AlteredCall {
 public:
  explicit AlteredCall(const TenonCall& original)
      : node_(*original.node),
        call_{.struct_size = sizeof call_,
              .node = &node_,
              .settings = original.settings,
              .user_data = original.user_data,
              .device = original.device,
              .prepared = original.prepared} {
    tensors_.reserve(node_.num_inputs);
    for (const TenonTensor* tensor : std::span(node_.inputs, node_.num_inputs))
      inputs_.push_back(tensor != nullptr ? &tensors_.emplace_back(*tensor) : nullptr);
    node_.inputs = inputs_.data();
  }
  AlteredCall(const AlteredCall&) = delete;
  AlteredCall& operator=(const AlteredCall&) = delete;

  const TenonCall* get() const { return &call_; }
  // Null if it is absent.
  TenonTensor* input(int index) { return inputs_[index]; }

 private:
  TenonNode node_;
  TenonCall call_;
  std::vector<TenonTensor> tensors_;
  std::vector<TenonTensor*> inputs_;
};

inline std::span<const int64_t> dims_of(const TenonTensor& tensor) {
  return {tensor.dims, static_cast<size_t>(tensor.rank)};
}

}  // namespace tenon::conformance
