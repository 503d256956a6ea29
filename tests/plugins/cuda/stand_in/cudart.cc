// The stand-in's libcudart.
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <sstream>
#include <utility>
#include <vector>

#include "tests/plugins/cuda/stand_in/gpu.h"

namespace tenon::stand_in {
namespace {

// No x86-64 process can map these addresses.
constexpr uintptr_t kFirstAddress = uintptr_t{1} << 62;
constexpr size_t kAlignment = 256;

struct Gpu {
  int major = 0;
  int minor = 0;
  size_t memory = setting("MEMORY", 1 << 30);
  size_t used = 0;
};

struct Allocation {
  int gpu;
  std::vector<char> bytes;
};

struct Stream {
  int gpu;
  std::vector<std::function<void()>> work;
};

std::vector<Gpu> configured_gpus() {
  const char* text = std::getenv("TENON_STAND_IN_GPUS");
  std::istringstream list(text != nullptr ? text : "9.0");
  std::vector<Gpu> gpus;
  char separator = 0;
  for (Gpu gpu; list >> gpu.major >> separator >> gpu.minor; list >> separator) gpus.push_back(gpu);
  return gpus;
}

struct Machine {
  std::recursive_mutex mutex;
  pid_t process = getpid();
  std::vector<Gpu> gpus = configured_gpus();
  uintptr_t next_address = kFirstAddress;
  std::map<uintptr_t, Allocation> allocations;
  std::map<cudaStream_t, std::unique_ptr<Stream>> streams;
  std::atomic<cudaError_t> sticky_error = cudaSuccess;
};

Machine& machine() {
  static auto* const instance = new Machine;
  return *instance;
}

thread_local int selected_gpu = 0;
thread_local cudaError_t last_error = cudaSuccess;

// Runs the body of a function of the API.
template <typename Body>
cudaError_t entry(const Body& body) {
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

// The same, for a function that needs a working GPU.
template <typename Body>
cudaError_t entry_on_gpu(const Body& body) {
  return entry([&] { return has_faulted() ? machine().sticky_error.load() : body(); });
}

bool exists(int gpu) { return gpu >= 0 && gpu < std::ssize(machine().gpus); }

Stream& find_stream(cudaStream_t handle) {
  const auto found = machine().streams.find(handle);
  require(found != machine().streams.end(), "the stream must be a created one");
  require(found->second->gpu == selected_gpu, "the stream's GPU must be current");
  return *found->second;
}

cudaError_t drain(Stream& stream) {
  try {
    for (const auto& work : std::exchange(stream.work, {})) work();
  } catch (const Violation& violation) {
    report(violation);
    machine().sticky_error = cudaErrorIllegalAddress;
  }
  return machine().sticky_error;
}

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
    default:
      return {"unrecognized error code", "unrecognized error code"};
  }
}

}  // namespace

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

char* resolve(const void* address, size_t size) {
  const auto number = reinterpret_cast<uintptr_t>(address);
  auto found = machine().allocations.upper_bound(number);
  require(found != machine().allocations.begin(), "an address must be in device memory");
  auto& [start, allocation] = *--found;
  require(number - start + size <= allocation.bytes.size(), "an access must be within bounds");
  require(allocation.gpu == selected_gpu, "memory must be on the GPU that uses it");
  return allocation.bytes.data() + (number - start);
}

void enqueue(cudaStream_t stream, std::function<void()> work) {
  const std::lock_guard lock(machine().mutex);
  find_stream(stream).work.push_back(std::move(work));
}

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
    properties->totalGlobalMem = machine().gpus[gpu].memory;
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

cudaError_t cudaMalloc(void** address, size_t size) {
  return entry_on_gpu([&] {
    Gpu& gpu = machine().gpus.at(selected_gpu);
    if (size > gpu.memory - gpu.used) return cudaErrorMemoryAllocation;
    gpu.used += size;
    // Addresses are never reused, and a gap follows each allocation.
    uintptr_t& next = machine().next_address;
    machine().allocations[next] = {selected_gpu, std::vector<char>(size, '\xff')};
    *address = reinterpret_cast<void*>(next);  // NOLINT(performance-no-int-to-ptr)
    next += (size / kAlignment + 2) * kAlignment;
    return cudaSuccess;
  });
}

cudaError_t cudaFree(void* address) {
  return entry_on_gpu([&] {
    const auto node = machine().allocations.extract(reinterpret_cast<uintptr_t>(address));
    require(!node.empty(), "only an allocation can be freed");
    machine().gpus[node.mapped().gpu].used -= node.mapped().bytes.size();
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return entry_on_gpu([&] {
    const bool upload = kind == cudaMemcpyHostToDevice;
    require(upload || kind == cudaMemcpyDeviceToHost, "a copy must be to or from the host");
    enqueue(stream, [=] {
      log((upload ? "upload " : "download ") + std::to_string(size));
      std::memcpy(upload ? resolve(to, size) : to, upload ? from : resolve(from, size), size);
    });
    return cudaSuccess;
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* handle, unsigned int flags) {
  return entry_on_gpu([&] {
    require(flags == cudaStreamNonBlocking, "a stream must not block on the default one");
    auto stream = std::make_unique<Stream>(Stream{selected_gpu});
    *handle = reinterpret_cast<cudaStream_t>(stream.get());
    machine().streams[*handle] = std::move(stream);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return entry_on_gpu([&] {
    require(find_stream(stream).work.empty(), "a stream must be waited for before it is destroyed");
    machine().streams.erase(stream);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return entry_on_gpu([&] { return drain(find_stream(stream)); });
}

cudaError_t cudaDeviceSynchronize() {
  return entry_on_gpu([&] {
    for (const auto& [handle, stream] : machine().streams) {
      if (stream->gpu == selected_gpu && !has_faulted()) drain(*stream);
    }
    return machine().sticky_error.load();
  });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
