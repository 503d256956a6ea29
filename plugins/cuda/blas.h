// cuBLASLt: its functions and its errors.
#pragma once

#include <cublasLt.h>

#include <string_view>

#include "plugins/cuda/library.h"

namespace tenon::cuda {

struct Blas {
  plugin::Library library = load_library("cublasLt", CUBLAS_VER_MAJOR);
  TENON_LIBRARY_FUNCTION(cublasLtCreate);
  TENON_LIBRARY_FUNCTION(cublasLtDestroy);
  TENON_LIBRARY_FUNCTION(cublasLtGetStatusName);
  TENON_LIBRARY_FUNCTION(cublasLtMatmul);
  TENON_LIBRARY_FUNCTION(cublasLtMatmulAlgoCapGetAttribute);
  TENON_LIBRARY_FUNCTION(cublasLtMatmulAlgoGetHeuristic);
  TENON_LIBRARY_FUNCTION(cublasLtMatmulDescCreate);
  TENON_LIBRARY_FUNCTION(cublasLtMatmulDescDestroy);
  TENON_LIBRARY_FUNCTION(cublasLtMatmulDescSetAttribute);
  TENON_LIBRARY_FUNCTION(cublasLtMatmulPreferenceCreate);
  TENON_LIBRARY_FUNCTION(cublasLtMatmulPreferenceDestroy);
  TENON_LIBRARY_FUNCTION(cublasLtMatmulPreferenceSetAttribute);
  TENON_LIBRARY_FUNCTION(cublasLtMatrixLayoutCreate);
  TENON_LIBRARY_FUNCTION(cublasLtMatrixLayoutDestroy);
  TENON_LIBRARY_FUNCTION(cublasLtMatrixLayoutSetAttribute);
};

// Loads the library, which is hundreds of megabytes, at the first call.
const Blas& blas();

// Throws if `status` is an error. `action` completes "cannot ...". Call it within a DeviceScope.
void check(cublasStatus_t status, std::string_view action);

}  // namespace tenon::cuda
