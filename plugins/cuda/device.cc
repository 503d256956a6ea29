#include "plugins/cuda/device.h"

#include <cstdlib>
#include <string>
#include <string_view>

#include "tenon/plugin/capabilities.h"

namespace tenon::cuda {
namespace {

// Below the CPU's 100: with matmul alone, most models would spend their time on transfers.
constexpr int32_t kPreference = 50;
constexpr int kFirstMajorVersionWithTf32 = 8;

cudaDeviceProp properties_of(int index) {
  cudaDeviceProp properties{};
  check(runtime().cudaGetDeviceProperties(&properties, index), "read the GPU's properties");
  return properties;
}

// NVIDIA's libraries obey this variable whatever a program asks of them.
bool environment_forbids_tf32() {
  const char* value = std::getenv("NVIDIA_TF32_OVERRIDE");
  return value != nullptr && std::string_view(value) == "0";
}

// Runs `body` with the device current.
template <typename Body>
TenonCode on_device(void* device, TenonError* error, const Body& body) {
  return plugin::guard(error, [&] {
    const DeviceScope scope(static_cast<Device*>(device)->index());
    body();
  });
}

// Releasing fails only where nothing is left to release: in a forked child, after a sticky error,
// or while the process exits.
template <typename Body>
void release_on_device(void* device, const Body& body) {
  TenonError ignored;
  (void)on_device(device, &ignored, body);
}

TenonCode describe(void* /*user_data*/, int32_t index, TenonDeviceInfo* info, TenonError* error) {
  return plugin::guard(error, [&] {
    if (index >= count_devices()) throw plugin::Error(TENON_NOT_FOUND, "there are no more GPUs");
    const cudaDeviceProp gpu = properties_of(index);
    plugin::Capabilities()
        .flag("gpu", true)
        .flag("tf32", gpu.major >= kFirstMajorVersionWithTf32 && !environment_forbids_tf32())
        // cuBLASLt repeats its bits when each stream has its own workspace, as each run has here.
        .flag("determinism", true)
        .integers("compute_capability", {gpu.major, gpu.minor})
        .integer("memory", static_cast<int64_t>(gpu.totalGlobalMem))
        .describe(gpu.name, info);
    info->preference = kPreference;
  });
}

TenonCode open_device(void* /*user_data*/, int32_t index, void** device, TenonError* error) {
  return plugin::guard(error, [&] { *device = new Device(index); });
}

void close_device(void* device) { delete static_cast<Device*>(device); }

TenonCode allocate(void* device, size_t size, void** handle, TenonError* error) {
  return on_device(device, error, [&] {
    check(runtime().cudaMalloc(handle, size), "allocate " + std::to_string(size) + " bytes");
  });
}

void free_memory(void* device, void* handle) {
  release_on_device(device, [&] { check(runtime().cudaFree(handle), "free memory"); });
}

TenonCode enqueue_copy(void* device, void* queue, const TenonCopy* copy, TenonError* error) {
  return on_device(device, error, [&] {
    const auto stream = static_cast<cudaStream_t>(queue);
    void* const place = device_address(copy->device);
    const Runtime& api = runtime();
    if (copy->kind == TENON_COPY_TO_DEVICE) {
      check(api.cudaMemcpyAsync(place, copy->host, copy->size, cudaMemcpyHostToDevice, stream),
            "copy to the GPU");
    } else {
      check(api.cudaMemcpyAsync(copy->host, place, copy->size, cudaMemcpyDeviceToHost, stream),
            "copy from the GPU");
    }
  });
}

TenonCode create_queue(void* device, void** queue, TenonError* error) {
  return on_device(device, error, [&] {
    cudaStream_t stream = nullptr;
    // A blocking stream would wait for whatever the application does on the default one.
    check(runtime().cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    *queue = stream;
  });
}

void destroy_queue(void* device, void* queue) {
  release_on_device(device, [&] {
    check(runtime().cudaStreamDestroy(static_cast<cudaStream_t>(queue)), "destroy a stream");
  });
}

TenonCode wait_for_queue(void* device, void* queue, TenonError* error) {
  return on_device(device, error, [&] {
    check(runtime().cudaStreamSynchronize(static_cast<cudaStream_t>(queue)),
          "finish the queued work");
  });
}

}  // namespace

Device::Device(int index) : index_(index), major_version_(properties_of(index).major) {}

Device::~Device() {
  if (blas_handle_ == nullptr) return;
  release_on_device(this, [&] { (void)blas().cublasLtDestroy(blas_handle_); });
}

cublasLtHandle_t Device::blas_handle() {
  const std::lock_guard lock(mutex_);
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
          .highest_preference = kPreference};
}

}  // namespace tenon::cuda
