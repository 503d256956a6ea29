// The stand-in's libcudart: its GPUs and its errors.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <utility>

#include "tests/plugins/cuda/stand_in/machine.h"

namespace tenon::stand_in {
namespace {

std::vector<Gpu> configured_gpus() {
  const char* text = std::getenv("TENON_STAND_IN_GPUS");
  std::istringstream list(text != nullptr ? text : "9.0");
  list.imbue(std::locale::classic());
  std::vector<Gpu> gpus;
  char separator = 0;
  for (Gpu gpu; list >> gpu.major >> separator >> gpu.minor; list >> separator) gpus.push_back(gpu);
  return gpus;
}

thread_local int selected_gpu = 0;
thread_local cudaError_t last_error = cudaSuccess;

bool exists(int gpu) { return gpu >= 0 && gpu < std::ssize(machine().gpus); }

// Its name and its description.
std::pair<const char*, const char*> words_for(cudaError_t error) {
  switch (error) {
    case cudaErrorInvalidValue:
      return {"cudaErrorInvalidValue", "invalid argument"};
    case cudaErrorMemoryAllocation:
      return {"cudaErrorMemoryAllocation", "out of memory"};
    case cudaErrorNoDevice:
      return {"cudaErrorNoDevice", "no CUDA-capable device is detected"};
    case cudaErrorIllegalAddress:
      return {"cudaErrorIllegalAddress", "an illegal memory access was encountered"};
    case cudaErrorNoKernelImageForDevice:
      return {"cudaErrorNoKernelImageForDevice",
              "no kernel image is available for execution on the device"};
    default:
      return {"unrecognized error code", "unrecognized error code"};
  }
}

}  // namespace

Machine& machine() {
  static auto* const instance = new Machine{.gpus = configured_gpus()};
  return *instance;
}

cudaError_t entry(const std::function<cudaError_t()>& body) {
  if (getpid() != machine().process) return last_error = cudaErrorInitializationError;
  const std::lock_guard lock(machine().mutex);
  cudaError_t result = cudaErrorInvalidValue;
  try {
    result = body();
  } catch (const Violation& violation) {
    report(violation);
  }
  if (result != cudaSuccess) last_error = result;
  return result;
}

cudaError_t entry_on_gpu(const std::function<cudaError_t()>& body) {
  return entry([&] { return has_faulted() ? machine().sticky_error.load() : body(); });
}

void report(const Violation& violation) {
  std::fprintf(stderr, "CUDA stand-in: %s\n", violation.what());
}

int64_t setting(const std::string& name, int64_t otherwise) {
  const char* text = std::getenv(("TENON_STAND_IN_" + name).c_str());
  return text != nullptr ? std::stoll(text) : otherwise;
}

void log(const std::string& event) {
  if (const char* path = std::getenv("TENON_STAND_IN_LOG")) {
    std::ofstream(path, std::ios::app) << event << '\n';
  }
}

int current_gpu() { return selected_gpu; }
int major_version(int gpu) { return machine().gpus.at(gpu).major; }
bool has_faulted() { return machine().sticky_error != cudaSuccess; }

}  // namespace tenon::stand_in

using namespace tenon::stand_in;

// The names are NVIDIA's.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

const char* cudaGetErrorName(cudaError_t error) { return words_for(error).first; }
const char* cudaGetErrorString(cudaError_t error) { return words_for(error).second; }

cudaError_t cudaGetLastError() {
  return has_faulted() ? machine().sticky_error.load() : std::exchange(last_error, cudaSuccess);
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  return entry([&] {
    if (machine().gpus.empty()) return cudaErrorNoDevice;
    *count = static_cast<int>(machine().gpus.size());
    return cudaSuccess;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int gpu) {
  return entry([&] {
    if (!exists(gpu)) return cudaErrorInvalidDevice;
    *properties = {};
    std::snprintf(properties->name, sizeof properties->name, "Stand-in GPU %d", gpu);
    properties->major = machine().gpus[gpu].major;
    properties->minor = machine().gpus[gpu].minor;
    // Small, so that the tests' tensors can fill it.
    properties->multiProcessorCount = 1;
    properties->maxThreadsPerMultiProcessor = 1024;
    properties->totalGlobalMem = machine().gpus[gpu].memory;
    properties->memoryPoolsSupported = setting("NO_POOLS", 0) == 0 ? 1 : 0;
    return cudaSuccess;
  });
}

cudaError_t cudaGetDevice(int* gpu) {
  return entry([&] {
    *gpu = selected_gpu;
    return cudaSuccess;
  });
}

cudaError_t cudaSetDevice(int gpu) {
  return entry([&] {
    if (!exists(gpu)) return cudaErrorInvalidDevice;
    selected_gpu = gpu;
    return cudaSuccess;
  });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
