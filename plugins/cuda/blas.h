// cuBLASLt: its functions and its errors.
#pragma once

#include <cublasLt.h>

#include <string_view>

#include "plugins/cuda/library.h"

namespace tenon::cuda {

struct Blas {
  Library library{"cublasLt", CUBLAS_VER_MAJOR};
  TENON_CUDA_FUNCTION(cublasLtCreate);
  TENON_CUDA_FUNCTION(cublasLtDestroy);
  TENON_CUDA_FUNCTION(cublasLtGetStatusName);
  TENON_CUDA_FUNCTION(cublasLtMatmul);
  TENON_CUDA_FUNCTION(cublasLtMatmulAlgoCapGetAttribute);
  TENON_CUDA_FUNCTION(cublasLtMatmulAlgoGetHeuristic);
  TENON_CUDA_FUNCTION(cublasLtMatmulDescCreate);
  TENON_CUDA_FUNCTION(cublasLtMatmulDescDestroy);
  TENON_CUDA_FUNCTION(cublasLtMatmulDescSetAttribute);
  TENON_CUDA_FUNCTION(cublasLtMatmulPreferenceCreate);
  TENON_CUDA_FUNCTION(cublasLtMatmulPreferenceDestroy);
  TENON_CUDA_FUNCTION(cublasLtMatmulPreferenceSetAttribute);
  TENON_CUDA_FUNCTION(cublasLtMatrixLayoutCreate);
  TENON_CUDA_FUNCTION(cublasLtMatrixLayoutDestroy);
  TENON_CUDA_FUNCTION(cublasLtMatrixLayoutSetAttribute);
};

// Loads the library, which is hundreds of megabytes, at the first call.
const Blas& blas();

// Throws if `status` is an error. `action` completes "cannot ...". Call it within a DeviceScope.
void check(cublasStatus_t status, std::string_view action);

}  // namespace tenon::cuda
