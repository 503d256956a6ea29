#pragma once

#include <string>

#include "tenon/tensor.h"
#include "tensorflow/c/eager/c_api.h"

struct TFE_TensorHandle {
  // `maker` is a device as the core names it, or empty for the host.
  TFE_TensorHandle(tenon::Tensor value, const std::string& maker);

  tenon::Tensor tensor;
  std::string device;
  std::string backing_device;
};
