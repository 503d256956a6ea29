#include "plugins/cuda/device.h"

#include <cstdlib>
#include <string>
#include <string_view>

#include "plugins/cuda/kernels.h"
#include "plugins/cuda/options.h"
#include "plugins/cuda/queue.h"
#include "tenon/plugin/capabilities.h"

namespace tenon::cuda {
namespace {

using plugin::Error;

// Above the CPU's 100, and for a GPU that cannot be opened below REFERENCE's -100.
constexpr int32_t kPreference = 200;
constexpr int32_t kTooOldPreference = -300;

constexpr int kOldestArchitecture = 75;  // of CUDA 13
constexpr int kFirstArchitectureWithTf32 = 80;
constexpr int32_t kDlpackCuda = 2;

cudaDeviceProp properties_of(int index) {
  cudaDeviceProp properties{};
  check(runtime().cudaGetDeviceProperties(&properties, index), "read the GPU's properties");
  return properties;
}

int architecture_of(const cudaDeviceProp& gpu) { return 10 * gpu.major + gpu.minor; }

// NVIDIA's libraries obey this variable whatever a program asks of them.
bool environment_forbids_tf32() {
  const char* value = std::getenv("NVIDIA_TF32_OVERRIDE");
  return value != nullptr && std::string_view(value) == "0";
}

Device& as_device(void* device) { return *static_cast<Device*>(device); }
Queue& as_queue(void* queue) { return *static_cast<Queue*>(queue); }

// Runs `body` with the device current.
template <typename Body>
TenonCode on_device(void* device, TenonError* error, const Body& body) {
  return plugin::guard(error, [&] {
    const DeviceScope scope(as_device(device).index());
    body();
  });
}

TenonCode describe(void* /*user_data*/, int32_t index, TenonDeviceInfo* info, TenonError* error) {
  return plugin::guard(error, [&] {
    if (index >= count_devices()) throw Error(TENON_NOT_FOUND, "there are no more GPUs");
    const cudaDeviceProp gpu = properties_of(index);
    const int architecture = architecture_of(gpu);
    plugin::Capabilities()
        .flag("gpu", true)
        .flag("xla", true)
        .flag("tf32", architecture >= kFirstArchitectureWithTf32 && !environment_forbids_tf32())
        // cuBLASLt repeats its bits when each stream has its own workspace, as each run has here,
        // and no kernel of ours uses atomics.
        .flag("determinism", true)
        .integers("compute_capability", {gpu.major, gpu.minor})
        .integer("memory", static_cast<int64_t>(gpu.totalGlobalMem))
        .describe(gpu.name, info,
                  architecture >= kOldestArchitecture ? kPreference : kTooOldPreference);
  });
}

TenonCode open_device(void* /*user_data*/, int32_t index, void** device, TenonError* error) {
  return plugin::guard(error, [&] {
    const cudaDeviceProp gpu = properties_of(index);
    if (architecture_of(gpu) < kOldestArchitecture) {
      throw Error(TENON_UNAVAILABLE, "its compute capability is " + std::to_string(gpu.major) +
                                         "." + std::to_string(gpu.minor) +
                                         ", and CUDA 13 needs 7.5");
    }
    const DeviceScope scope(index);
    *device = new Device(index, gpu);
  });
}

void close_device(void* device) { delete static_cast<Device*>(device); }

TenonCode allocate(void* device, size_t size, void** handle, TenonError* error) {
  return plugin::guard(error, [&] { *handle = as_device(device).memory().allocate(size); });
}

void free_memory(void* device, void* handle) { as_device(device).memory().free(handle); }

TenonCode enqueue_copy(void* device, void* queue, const TenonCopy* copy, TenonError* error) {
  return on_device(device, error, [&] {
    char* const host = static_cast<char*>(copy->host);
    if (copy->kind == TENON_COPY_TO_DEVICE) {
      as_queue(queue).upload(device_address(copy->device), host, copy->size);
    } else {
      as_queue(queue).download(host, device_address(copy->device), copy->size);
    }
  });
}

TenonCode copy_within(void* device, void* queue, TenonMemory to, TenonMemory from, size_t size,
                      TenonError* error) {
  return on_device(device, error, [&] {
    check(runtime().cudaMemcpyAsync(device_address(to), device_address(from), size,
                                    cudaMemcpyDeviceToDevice, as_queue(queue).stream()),
          "copy within the GPU");
  });
}

TenonCode create_queue(void* device, void** queue, TenonError* error) {
  return on_device(device, error, [&] { *queue = new Queue(as_device(device).index()); });
}

void destroy_queue(void* /*device*/, void* queue) { delete static_cast<Queue*>(queue); }

TenonCode wait_for_queue(void* device, void* queue, TenonError* error) {
  return on_device(device, error, [&] { as_queue(queue).wait(); });
}

TenonCode wait_for_all(void* device, TenonError* error) {
  return on_device(device, error, [&] {
    const std::lock_guard lock(as_device(device).capture_mutex());
    check(runtime().cudaDeviceSynchronize(), "finish the work on the GPU");
  });
}

TenonCode begin_recording(void* device, void* queue, TenonError* error) {
  return on_device(device, error, [&] {
    if (!options().graphs) plugin::decline("the option cuda.graphs is off");
    std::shared_lock lock(as_device(device).capture_mutex());
    // The global mode would forbid other threads to allocate.
    check(runtime().cudaStreamBeginCapture(as_queue(queue).stream(),
                                           cudaStreamCaptureModeThreadLocal),
          "begin a capture");
    lock.release();
  });
}

TenonCode end_recording(void* device, void* queue, void** recording, TenonError* error) {
  const std::shared_lock lock(as_device(device).capture_mutex(), std::adopt_lock);
  return on_device(device, error, [&] {
    const Runtime& api = runtime();
    cudaGraph_t graph = nullptr;
    check(api.cudaStreamEndCapture(as_queue(queue).stream(), &graph), "end a capture");
    cudaGraphExec_t executable = nullptr;
    const cudaError_t result = api.cudaGraphInstantiate(&executable, graph, 0);
    (void)api.cudaGraphDestroy(graph);
    check(result, "instantiate a graph");
    *recording = executable;
  });
}

TenonCode replay(void* device, void* queue, void* recording, TenonError* error) {
  return on_device(device, error, [&] {
    check(runtime().cudaGraphLaunch(static_cast<cudaGraphExec_t>(recording),
                                    as_queue(queue).stream()),
          "launch a graph");
  });
}

void destroy_recording(void* device, void* recording) {
  release_on(as_device(device).index(), [&] {
    return runtime().cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(recording));
  });
}

}  // namespace

Device::Device(int index, const cudaDeviceProp& properties)
    : index_(index),
      major_version_(properties.major),
      resident_threads_(int64_t{properties.multiProcessorCount} *
                        properties.maxThreadsPerMultiProcessor),
      memory_(index, properties),
      compiler_(index, architecture_of(properties)) {}

Device::~Device() {
  if (blas_handle_ == nullptr) return;
  release_on(index_, [&] {
    (void)blas().cublasLtDestroy(blas_handle_);
    return cudaSuccess;
  });
}

cublasLtHandle_t Device::blas_handle() {
  const std::lock_guard lock(blas_mutex_);
  if (blas_handle_ == nullptr) {
    cublasLtHandle_t handle = nullptr;
    check(blas().cublasLtCreate(&handle), "start cuBLASLt");
    blas_handle_ = handle;
  }
  return blas_handle_;
}

TenonDeviceType device_type() {
  return {.name = "CUDA",
          .describe = describe,
          .open = open_device,
          .close = close_device,
          .alignment = kAlignment,
          .allocate = allocate,
          .free = free_memory,
          .copy = enqueue_copy,
          .create_queue = create_queue,
          .destroy_queue = destroy_queue,
          .wait = wait_for_queue,
          .highest_preference = kPreference,
          .copy_within = copy_within,
          .wait_for_all = wait_for_all,
          .dlpack_type = kDlpackCuda,
          .begin_recording = begin_recording,
          .end_recording = end_recording,
          .replay = replay,
          .destroy_recording = destroy_recording};
}

}  // namespace tenon::cuda
