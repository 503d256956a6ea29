// A bias and Relu as a kernel of their own, for a product that cuBLASLt cannot give them to.
#pragma once

#include <memory>

#include "plugins/cuda/device.h"

namespace tenon::cuda {

class Epilogue {
 public:
  // For the output of a FusedMatMul at `bind`.
  Epilogue(const plugin::Call& call, bool has_relu);

  // In place. `bias` may be null. Call it within a DeviceScope.
  void enqueue(char* out, const char* bias, cudaStream_t stream) const;

 private:
  std::shared_ptr<const Program> program_;
  int64_t size_;
  int64_t columns_;
};

}  // namespace tenon::cuda
