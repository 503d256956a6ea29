#include "plugins/cuda/blas.h"

#include <string>

#include "plugins/cuda/runtime.h"
#include "tenon/plugin/error.h"

namespace tenon::cuda {

const Blas& blas() {
  // Never destroyed, since models may outlive static destructors.
  static const Blas* const functions = new Blas;
  return *functions;
}

void check(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  check_for_sticky_error(action);
  TenonCode code = TENON_INTERNAL;
  if (status == CUBLAS_STATUS_ALLOC_FAILED) code = TENON_RESOURCE_EXHAUSTED;
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) code = TENON_UNIMPLEMENTED;
  throw plugin::Error(
      code, "cannot " + std::string(action) + ": " + blas().cublasLtGetStatusName(status));
}

}  // namespace tenon::cuda
