// Tensors as the caller sees them, and their conversion to and from the core's.
#pragma once

#include <memory>

#include "tenon/tensor.h"
#include "tensorflow/c/tf_tensor.h"

struct TF_Tensor {
  tenon::DType dtype;
  tenon::Ints shape;
  std::shared_ptr<void> memory;
  size_t length = 0;
  bool is_callers = false;
  // The same memory for the core, if it lays out the type as TensorFlow does. It is kept so that
  // runs can tell that they have seen this tensor before.
  tenon::Tensor view;
};

namespace tenon::capi {

using OwnedTensor = std::unique_ptr<TF_Tensor>;

// Shares the memory where it can.
Tensor to_core(const TF_Tensor* tensor);
// The caller may write to the result, so it shares memory only with a tensor that nothing else has.
OwnedTensor from_core(Tensor tensor);

}  // namespace tenon::capi
