#include "plugins/cuda/runtime.h"

#include <pthread.h>

#include <atomic>

#include "tenon/plugin/error.h"

namespace tenon::cuda {
namespace {

using plugin::Error;

std::atomic<bool> is_forked_child = false;

// Those of which driver_types.h says that the process must be relaunched.
bool is_sticky(cudaError_t result) {
  switch (result) {
    case cudaErrorContained:
    case cudaErrorIllegalAddress:
    case cudaErrorLaunchTimeout:
    case cudaErrorAssert:
    case cudaErrorHardwareStackError:
    case cudaErrorIllegalInstruction:
    case cudaErrorMisalignedAddress:
    case cudaErrorInvalidAddressSpace:
    case cudaErrorInvalidPc:
    case cudaErrorLaunchFailure:
    case cudaErrorTensorMemoryLeak:
    case cudaErrorMpsClientTerminated:
    case cudaErrorExternalDevice:
      return true;
    default:
      return false;
  }
}

TenonCode code_of(cudaError_t result) {
  switch (result) {
    case cudaErrorMemoryAllocation:
      return TENON_RESOURCE_EXHAUSTED;
    case cudaErrorDevicesUnavailable:
    case cudaErrorCudartUnloading:
      return TENON_UNAVAILABLE;
    default:
      return TENON_INTERNAL;
  }
}

// Also clears the thread's last error, which a library that shares the runtime would take for its
// own.
std::string take_error(cudaError_t result) {
  const Runtime& api = runtime();
  (void)api.cudaGetLastError();
  return std::string(api.cudaGetErrorString(result)) + " (" + api.cudaGetErrorName(result) + ")";
}

// The runtime's own words for a missing driver are that it is too old.
std::string why_the_driver_is_insufficient() {
  int version = 0;
  if (runtime().cudaDriverGetVersion(&version) != cudaSuccess || version == 0) {
    return "no NVIDIA driver is installed";
  }
  return "the NVIDIA driver supports CUDA " + version_text(version) + ", and the plugin needs " +
         std::to_string(CUDART_VERSION / 1000);
}

}  // namespace

const Runtime& runtime() {
  if (is_forked_child.load(std::memory_order_relaxed)) {
    throw Error(TENON_FAILED_PRECONDITION,
                "CUDA cannot be used in a process that was forked after CUDA had started; fork "
                "before the first use of any device, or spawn a new process");
  }
  // Never destroyed, since models may outlive static destructors.
  static const Runtime* const functions = [] {
    const auto* const loaded = new Runtime;
    pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; });
    return loaded;
  }();
  return *functions;
}

void check(cudaError_t result, std::string_view action) {
  if (result == cudaSuccess) return;
  std::string message = "cannot " + std::string(action) + ": " + take_error(result);
  if (is_sticky(result)) message += "; CUDA does not recover from this: the process must restart";
  throw Error(code_of(result), message);
}

void check_for_sticky_error(std::string_view action) {
  const cudaError_t result = runtime().cudaDeviceSynchronize();
  if (is_sticky(result)) check(result, action);
  (void)runtime().cudaGetLastError();
}

int count_devices() {
  int count = 0;
  const cudaError_t result = runtime().cudaGetDeviceCount(&count);
  if (result == cudaSuccess && count > 0) return count;
  const std::string cause = take_error(result == cudaSuccess ? cudaErrorNoDevice : result);
  throw Error(TENON_UNAVAILABLE,
              result == cudaErrorInsufficientDriver ? why_the_driver_is_insufficient() : cause);
}

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

DeviceScope::DeviceScope(int index) : runtime_(runtime()), index_(index) {
  check(runtime_.cudaGetDevice(&previous_), "read the current GPU");
  // Even if the index is the same: a new thread reads 0, but has no context until this call.
  check(runtime_.cudaSetDevice(index), "select the GPU");
}

DeviceScope::~DeviceScope() {
  if (previous_ != index_) (void)runtime_.cudaSetDevice(previous_);
}

Stream::Stream(int gpu) : gpu_(gpu) {
  // A blocking stream would wait for whatever the application does on the default one.
  check(runtime().cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
}

Stream::~Stream() {
  release_on(gpu_, [&] { return runtime().cudaStreamDestroy(stream_); });
}

void Stream::wait() const {
  check(runtime().cudaStreamSynchronize(stream_), "finish the queued work");
}

}  // namespace tenon::cuda
