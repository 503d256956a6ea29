// The CUDA runtime: its functions, its errors, the current device and streams.
#pragma once

#include <cuda_runtime_api.h>

#include <string>
#include <string_view>

#include "plugins/cuda/library.h"

namespace tenon::cuda {

struct Runtime {
  plugin::Library library = load_library("cudart", CUDART_VERSION / 1000);
  TENON_LIBRARY_FUNCTION(cudaDeviceSynchronize);
  TENON_LIBRARY_FUNCTION(cudaDriverGetVersion);
  TENON_LIBRARY_FUNCTION(cudaFree);
  TENON_LIBRARY_FUNCTION(cudaFreeAsync);
  TENON_LIBRARY_FUNCTION(cudaFreeHost);
  TENON_LIBRARY_FUNCTION(cudaGetDevice);
  TENON_LIBRARY_FUNCTION(cudaGetDeviceCount);
  TENON_LIBRARY_FUNCTION(cudaGetDeviceProperties);
  TENON_LIBRARY_FUNCTION(cudaGetErrorName);
  TENON_LIBRARY_FUNCTION(cudaGetErrorString);
  TENON_LIBRARY_FUNCTION(cudaGetLastError);
  TENON_LIBRARY_FUNCTION(cudaGraphDestroy);
  TENON_LIBRARY_FUNCTION(cudaGraphExecDestroy);
  TENON_LIBRARY_FUNCTION(cudaGraphInstantiate);
  TENON_LIBRARY_FUNCTION(cudaGraphLaunch);
  TENON_LIBRARY_FUNCTION(cudaLaunchKernel);
  TENON_LIBRARY_FUNCTION(cudaLibraryGetKernel);
  TENON_LIBRARY_FUNCTION(cudaLibraryLoadData);
  TENON_LIBRARY_FUNCTION(cudaLibraryUnload);
  TENON_LIBRARY_FUNCTION(cudaMalloc);
  TENON_LIBRARY_FUNCTION(cudaMallocFromPoolAsync);
  TENON_LIBRARY_FUNCTION(cudaMallocHost);
  TENON_LIBRARY_FUNCTION(cudaMemPoolCreate);
  TENON_LIBRARY_FUNCTION(cudaMemPoolDestroy);
  TENON_LIBRARY_FUNCTION(cudaMemPoolGetAttribute);
  TENON_LIBRARY_FUNCTION(cudaMemPoolSetAttribute);
  TENON_LIBRARY_FUNCTION(cudaMemPoolTrimTo);
  TENON_LIBRARY_FUNCTION(cudaMemcpyAsync);
  TENON_LIBRARY_FUNCTION(cudaSetDevice);
  TENON_LIBRARY_FUNCTION(cudaStreamBeginCapture);
  TENON_LIBRARY_FUNCTION(cudaStreamCreateWithFlags);
  TENON_LIBRARY_FUNCTION(cudaStreamDestroy);
  TENON_LIBRARY_FUNCTION(cudaStreamEndCapture);
  TENON_LIBRARY_FUNCTION(cudaStreamSynchronize);
};

// Loads the library at the first call. FAILED_PRECONDITION in a process that was forked after that.
const Runtime& runtime();

// Throws if `result` is an error. `action` completes "cannot ...".
void check(cudaError_t result, std::string_view action);

// After a fault on the GPU, a library says only that it failed. This throws the cause, if there is
// one.
void check_for_sticky_error(std::string_view action);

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

// Calls `release`, which gives a cudaError_t, with the GPU current. That fails only where nothing
// is left to release: in a forked child, after a sticky error, or while the process exits.
template <typename Release>
void release_on(int gpu, const Release& release) {
  TenonError ignored;
  (void)plugin::guard(&ignored, [&] {
    const DeviceScope scope(gpu);
    check(release(), "release");
  });
}

// Make it, and wait for it, within a DeviceScope.
class Stream {
 public:
  explicit Stream(int gpu);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  cudaStream_t get() const { return stream_; }
  void wait() const;

 private:
  int gpu_;
  cudaStream_t stream_ = nullptr;
};

}  // namespace tenon::cuda
