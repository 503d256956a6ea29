// The device type CUDA, and an open GPU.
#pragma once

#include <memory>
#include <mutex>
#include <shared_mutex>

#include "plugins/cuda/blas.h"
#include "plugins/cuda/compiler.h"
#include "plugins/cuda/memory.h"
#include "tenon/plugin/call.h"

namespace tenon::cuda {

class Device {
 public:
  // Within a DeviceScope.
  Device(int index, const cudaDeviceProp& properties);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  static Device& of(const plugin::Call& call) { return *call.device<Device>(); }

  int index() const { return index_; }
  // Of the compute capability.
  int major_version() const { return major_version_; }
  // How many threads it can have under way at once.
  int64_t resident_threads() const { return resident_threads_; }
  const Memory& memory() const { return memory_; }
  Compiler& compiler() { return compiler_; }

  // Made at the first call, which must be within a DeviceScope. All threads share it.
  cublasLtHandle_t blas_handle();

  // Shared by those that capture a stream, since waiting for the whole GPU is then an error.
  std::shared_mutex& capture_mutex() { return capture_mutex_; }

 private:
  int index_;
  int major_version_;
  int64_t resident_threads_;
  Memory memory_;
  Compiler compiler_;
  std::mutex blas_mutex_;
  cublasLtHandle_t blas_handle_ = nullptr;

  std::shared_mutex capture_mutex_;
};

TenonDeviceType device_type();

}  // namespace tenon::cuda
