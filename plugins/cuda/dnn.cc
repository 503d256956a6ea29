#include "plugins/cuda/dnn.h"

#include <map>
#include <mutex>
#include <string>

#include "plugins/cuda/runtime.h"

namespace tenon::cuda {
namespace {

// cudnnDestroy leaves memory behind, so handles are kept for reuse.
struct SpareHandles {
  std::mutex mutex;
  std::multimap<int, cudnnHandle_t> by_gpu;
};

SpareHandles& spare_handles() {
  static auto* const spare = new SpareHandles;
  return *spare;
}

cudnnHandle_t spare_or_new_handle(int gpu) {
  const std::lock_guard lock(spare_handles().mutex);
  if (const auto spare = spare_handles().by_gpu.extract(gpu)) return spare.mapped();
  cudnnHandle_t handle = nullptr;
  check(dnn().cudnnCreate(&handle), "start cuDNN");
  return handle;
}

}  // namespace

const Dnn& dnn() {
  // Never destroyed, since models may outlive static destructors.
  static const Dnn* const functions = new Dnn;
  return *functions;
}

void check(cudnnStatus_t status, std::string_view action) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  check_for_sticky_error(action);
  TenonCode code = TENON_INTERNAL;
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) code = TENON_UNIMPLEMENTED;
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)
    code = TENON_RESOURCE_EXHAUSTED;
  throw plugin::Error(code,
                      "cannot " + std::string(action) + ": " + dnn().cudnnGetErrorString(status));
}

std::shared_ptr<cudnnContext> borrow_dnn_handle(int gpu) {
  const auto give_back = [gpu](cudnnHandle_t handle) {
    release_on(gpu, [&] {
      // Its stream is about to be destroyed.
      (void)dnn().cudnnSetStream(handle, nullptr);
      const std::lock_guard lock(spare_handles().mutex);
      spare_handles().by_gpu.emplace(gpu, handle);
      return cudaSuccess;
    });
  };
  return {spare_or_new_handle(gpu), give_back};
}

}  // namespace tenon::cuda
