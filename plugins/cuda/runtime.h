// The CUDA runtime: its functions, its errors and the current device.
#pragma once

#include <cuda_runtime_api.h>

#include <string>
#include <string_view>

#include "plugins/cuda/library.h"

namespace tenon::cuda {

struct Runtime {
  Library library{"cudart", CUDART_VERSION / 1000};
  TENON_CUDA_FUNCTION(cudaDeviceSynchronize);
  TENON_CUDA_FUNCTION(cudaDriverGetVersion);
  TENON_CUDA_FUNCTION(cudaFree);
  TENON_CUDA_FUNCTION(cudaGetDevice);
  TENON_CUDA_FUNCTION(cudaGetDeviceCount);
  TENON_CUDA_FUNCTION(cudaGetDeviceProperties);
  TENON_CUDA_FUNCTION(cudaGetErrorName);
  TENON_CUDA_FUNCTION(cudaGetErrorString);
  TENON_CUDA_FUNCTION(cudaGetLastError);
  TENON_CUDA_FUNCTION(cudaMalloc);
  TENON_CUDA_FUNCTION(cudaMemcpyAsync);
  TENON_CUDA_FUNCTION(cudaSetDevice);
  TENON_CUDA_FUNCTION(cudaStreamCreateWithFlags);
  TENON_CUDA_FUNCTION(cudaStreamDestroy);
  TENON_CUDA_FUNCTION(cudaStreamSynchronize);
};

// Loads the library at the first call. FAILED_PRECONDITION in a process that was forked after that.
const Runtime& runtime();

// Throws if `result` is an error. `action` completes "cannot ...".
void check(cudaError_t result, std::string_view action);

// At least 1, or UNAVAILABLE with the reason why there is no GPU.
int count_devices();

// Such as "13.0", from 13000.
std::string version_text(int version);

// Makes a GPU this thread's current device, and then restores the one that the application had.
class DeviceScope {
 public:
  explicit DeviceScope(int index);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  const Runtime& runtime_;
  int index_;
  int previous_ = 0;
};

}  // namespace tenon::cuda
