// The device type CUDA: its GPUs, their memory and their streams.
#pragma once

#include <cstddef>
#include <mutex>

#include "plugins/cuda/blas.h"
#include "plugins/cuda/runtime.h"
#include "tenon/plugin/call.h"

namespace tenon::cuda {

// Of every operand and of the scratch. It is what cudaMalloc gives and what cuBLASLt's workspace
// needs.
inline constexpr size_t kAlignment = 256;

// A GPU that has been opened.
class Device {
 public:
  explicit Device(int index);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  static Device& of(const plugin::Call& call) { return *static_cast<Device*>(call.raw().device); }

  int index() const { return index_; }
  // Of the compute capability.
  int major_version() const { return major_version_; }
  // Made at the first call, which must be within a DeviceScope. All threads share it.
  cublasLtHandle_t blas_handle();

 private:
  int index_;
  int major_version_;
  std::mutex mutex_;
  cublasLtHandle_t blas_handle_ = nullptr;
};

// The queue of a kernel's `run`.
inline cudaStream_t stream_of(const plugin::Call& call) {
  return static_cast<cudaStream_t>(call.raw().queue);
}

// A handle is an address on the GPU, so the host's arithmetic for its own memory applies.
inline char* device_address(TenonMemory memory) {
  return static_cast<char*>(tenon_address(memory));
}

TenonDeviceType device_type();

}  // namespace tenon::cuda
