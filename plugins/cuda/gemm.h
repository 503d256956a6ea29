// Matrix products with an epilogue, as calls of cuBLASLt.
#pragma once

#include <memory>
#include <optional>

#include "plugins/cuda/device.h"
#include "tenon/plugin/batches.h"

namespace tenon::cuda {

using plugin::Batches;
using plugin::BatchOffsets;

// The library's name for an element type that it multiplies.
std::optional<cudaDataType_t> gemm_type(TenonDType dtype);

// out = relu(a * b + bias + residual), where each of the last three steps is optional.
struct GemmProblem {
  TenonDType dtype = TENON_DT_FLOAT;
  Batches batches;
  bool has_bias = false;
  bool has_relu = false;
  bool allow_tf32 = false;
};

// Addresses on the GPU, each a multiple of kAlignment.
struct GemmOperands {
  const char* a = nullptr;
  const char* b = nullptr;
  const char* bias = nullptr;
  const char* residual = nullptr;  // null, or laid out as `out`, which it may be
  char* out = nullptr;
  char* workspace = nullptr;
};

// A problem and the algorithm for it. Any number of threads may run one at once.
// Make and run it within a DeviceScope.
class Gemm {
 public:
  // UNIMPLEMENTED if the library has no algorithm, even with the bias and Relu left out.
  Gemm(Device& device, GemmProblem problem);

  const Batches& batches() const { return problem_.batches; }
  bool has_epilogue() const { return problem_.has_bias || problem_.has_relu; }
  size_t workspace_size() const { return choice_.workspaceSize; }
  // The library may pass up the permission, for instance for a product with a vector.
  bool uses_tf32() const;

  void enqueue(const GemmOperands& operands, cudaStream_t stream) const;

 private:
  template <typename T>
  using Owned = std::unique_ptr<T, cublasStatus_t (*)(T*)>;
  using Layout = std::shared_ptr<cublasLtMatrixLayoutOpaque_t>;

  Layout make_layout(int64_t rows, int64_t columns, bool transposed, int64_t stride) const;
  Owned<cublasLtMatmulDescOpaque_t> make_operation(const void* bias) const;
  Owned<cublasLtMatmulPreferenceOpaque_t> make_preference(const Device& device) const;
  uint32_t alignment_of(int64_t BatchOffsets::*operand) const;
  bool choose_algorithm(const Device& device);
  bool choose_with_or_without_epilogue(const Device& device);

  GemmProblem problem_;
  int64_t element_size_;
  cublasLtHandle_t handle_;
  Layout a_;
  Layout b_;
  Layout out_;
  cublasLtMatmulHeuristicResult_t choice_{};
};

}  // namespace tenon::cuda
