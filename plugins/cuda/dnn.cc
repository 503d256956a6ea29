#include "plugins/cuda/dnn.h"

#include <string>

#include "plugins/cuda/runtime.h"

namespace tenon::cuda {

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

cudnnHandle_t dnn_handle(std::shared_ptr<void>& kept, int gpu) {
  if (!kept) {
    cudnnHandle_t handle = nullptr;
    check(dnn().cudnnCreate(&handle), "start cuDNN");
    kept.reset(handle, [gpu](cudnnHandle_t made) {
      release_on(gpu, [&] {
        (void)dnn().cudnnDestroy(made);
        return cudaSuccess;
      });
    });
  }
  return static_cast<cudnnHandle_t>(kept.get());
}

}  // namespace tenon::cuda
