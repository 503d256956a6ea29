// The library is column-major, and a row-major matrix is its own transpose there. So it is asked
// for out' = b' * a', with the operands swapped. Declaring them row-major instead would rule out
// the epilogues.
#include "plugins/cuda/gemm.h"

#include <numeric>
#include <string>
#include <utility>

#include "tenon/plugin/scalar.h"

namespace tenon::cuda {
namespace {

// The library checks each value's size, so callers name the type that cublasLt.h gives.
template <typename T>
void set(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t name, T value) {
  check(blas().cublasLtMatrixLayoutSetAttribute(layout, name, &value, sizeof value),
        "describe a matrix");
}

template <typename T>
void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name, T value) {
  check(blas().cublasLtMatmulDescSetAttribute(operation, name, &value, sizeof value),
        "describe a product");
}

template <typename T>
void set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t name,
         T value) {
  check(blas().cublasLtMatmulPreferenceSetAttribute(preference, name, &value, sizeof value),
        "describe the search for an algorithm");
}

cublasComputeType_t compute_type(const GemmProblem& problem) {
  if (problem.dtype == TENON_DT_DOUBLE) return CUBLAS_COMPUTE_64F;
  const bool tf32 = problem.dtype == TENON_DT_FLOAT && problem.allow_tf32;
  return tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

cublasLtEpilogue_t epilogue(const GemmProblem& problem) {
  if (problem.has_bias) {
    return problem.has_relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
  }
  return problem.has_relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
}

// 0 or 1, in the type that the product is scaled in.
const void* factor(TenonDType dtype, bool one) {
  static constexpr float kFloats[] = {0, 1};
  static constexpr double kDoubles[] = {0, 1};
  if (dtype == TENON_DT_DOUBLE) return &kDoubles[one ? 1 : 0];
  return &kFloats[one ? 1 : 0];
}

// What NVIDIA recommends. Only as much as the chosen algorithm needs is taken.
uint64_t workspace_limit(const Device& device) {
  return uint64_t{device.major_version() >= 9 ? 32U : 4U} << 20;
}

}  // namespace

std::optional<cudaDataType_t> gemm_type(TenonDType dtype) {
  switch (dtype) {
    case TENON_DT_FLOAT:
      return CUDA_R_32F;
    case TENON_DT_DOUBLE:
      return CUDA_R_64F;
    case TENON_DT_HALF:
      return CUDA_R_16F;
    case TENON_DT_BFLOAT16:
      return CUDA_R_16BF;
    default:
      return std::nullopt;
  }
}

Gemm::Gemm(Device& device, GemmProblem problem)
    : problem_(std::move(problem)),
      element_size_(plugin::bit_width(problem_.dtype) / 8),
      handle_(device.blas_handle()) {
  if (choose_with_or_without_epilogue(device)) return;
  if (batches().strided.count > 1) {
    problem_.batches = batches().unbatched();
    if (choose_with_or_without_epilogue(device)) return;
  }
  throw plugin::Error(TENON_UNIMPLEMENTED,
                      "cuBLASLt has no algorithm for " + std::to_string(batches().rows) + "x" +
                          std::to_string(batches().depth) + "x" +
                          std::to_string(batches().columns) + " in this type on this GPU");
}

bool Gemm::uses_tf32() const {
  if (compute_type(problem_) != CUBLAS_COMPUTE_32F_FAST_TF32) return false;
  uint64_t flags = 0;
  size_t written = 0;
  const cublasStatus_t status = blas().cublasLtMatmulAlgoCapGetAttribute(
      &choice_.algo, CUBLASLT_ALGO_CAP_NUMERICAL_IMPL_FLAGS, &flags, sizeof flags, &written);
  // Full precision is claimed only for an algorithm that says so.
  const uint64_t kind = flags & (CUBLASLT_NUMERICAL_IMPL_FLAGS_OP_TYPE_MASK |
                                 CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_TF32);
  return status != CUBLAS_STATUS_SUCCESS || kind != CUBLASLT_NUMERICAL_IMPL_FLAGS_FMA;
}

void Gemm::enqueue(const GemmOperands& operands, cudaStream_t stream) const {
  // It holds the bias's address, so concurrent runs cannot share one.
  const auto operation = make_operation(operands.bias);
  const bool has_residual = operands.residual != nullptr;
  const char* const addend = has_residual ? operands.residual : operands.out;
  char* const workspace = workspace_size() > 0 ? operands.workspace : nullptr;
  const int64_t calls = batches().num_calls();
  for (int64_t call = 0; call < calls; ++call) {
    const BatchOffsets start = batches().start_of(call) * element_size_;
    check(blas().cublasLtMatmul(handle_, operation.get(), factor(problem_.dtype, true),
                                operands.b + start.b, b_.get(), operands.a + start.a, a_.get(),
                                factor(problem_.dtype, has_residual), addend + start.out,
                                out_.get(), operands.out + start.out, out_.get(), &choice_.algo,
                                workspace, workspace_size(), stream),
          "multiply");
  }
}

// `rows` and `columns` are those of the row-major operand after its transpose.
Gemm::Layout Gemm::make_layout(int64_t rows, int64_t columns, bool transposed,
                               int64_t stride) const {
  if (transposed) std::swap(rows, columns);
  cublasLtMatrixLayout_t raw = nullptr;
  check(blas().cublasLtMatrixLayoutCreate(&raw, gemm_type(problem_.dtype).value(), columns, rows,
                                          columns),
        "describe a matrix");
  Layout layout(raw, blas().cublasLtMatrixLayoutDestroy);
  set<int32_t>(raw, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batches().strided.count);
  set<int64_t>(raw, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, stride);
  return layout;
}

Gemm::Owned<cublasLtMatmulDescOpaque_t> Gemm::make_operation(const void* bias) const {
  const cudaDataType_t scale_type = problem_.dtype == TENON_DT_DOUBLE ? CUDA_R_64F : CUDA_R_32F;
  cublasLtMatmulDesc_t raw = nullptr;
  check(blas().cublasLtMatmulDescCreate(&raw, compute_type(problem_), scale_type),
        "describe a product");
  Owned<cublasLtMatmulDescOpaque_t> operation(raw, blas().cublasLtMatmulDescDestroy);
  set<int32_t>(raw, CUBLASLT_MATMUL_DESC_TRANSA, batches().transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
  set<int32_t>(raw, CUBLASLT_MATMUL_DESC_TRANSB, batches().transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
  set<uint32_t>(raw, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue(problem_));
  if (problem_.has_bias) set<const void*>(raw, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  return operation;
}

Gemm::Owned<cublasLtMatmulPreferenceOpaque_t> Gemm::make_preference(const Device& device) const {
  cublasLtMatmulPreference_t raw = nullptr;
  check(blas().cublasLtMatmulPreferenceCreate(&raw), "describe the search for an algorithm");
  Owned<cublasLtMatmulPreferenceOpaque_t> preference(raw, blas().cublasLtMatmulPreferenceDestroy);
  set<uint64_t>(raw, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_limit(device));
  set<uint32_t>(raw, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(&BatchOffsets::b));
  set<uint32_t>(raw, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(&BatchOffsets::a));
  set<uint32_t>(raw, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(&BatchOffsets::out));
  set<uint32_t>(raw, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(&BatchOffsets::out));
  // The other schemes would round partial sums to 16 bits.
  if (element_size_ == 2) {
    set<uint32_t>(raw, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                  CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  }
  return preference;
}

// What every matrix of the operand is aligned to, in bytes.
uint32_t Gemm::alignment_of(int64_t BatchOffsets::*operand) const {
  int64_t alignment =
      std::gcd(int64_t{kAlignment}, batches().strided.stride.*operand * element_size_);
  for (const plugin::BatchAxis& loop : batches().loops) {
    alignment = std::gcd(alignment, loop.stride.*operand * element_size_);
  }
  return alignment;
}

bool Gemm::choose_with_or_without_epilogue(const Device& device) {
  if (choose_algorithm(device)) return true;
  if (!has_epilogue()) return false;
  const GemmProblem whole = problem_;
  problem_.has_bias = problem_.has_relu = false;
  if (choose_algorithm(device)) return true;
  problem_ = whole;
  return false;
}

bool Gemm::choose_algorithm(const Device& device) {
  const Batches& shape = batches();
  a_ = make_layout(shape.rows, shape.depth, shape.transpose_a, shape.strided.stride.a);
  b_ = make_layout(shape.depth, shape.columns, shape.transpose_b, shape.strided.stride.b);
  out_ = make_layout(shape.rows, shape.columns, false, shape.strided.stride.out);
  // The search reads only the alignment of the bias's address, and the real one comes with a run.
  const auto operation =
      make_operation(reinterpret_cast<void*>(kAlignment));  // NOLINT(performance-no-int-to-ptr)
  int found = 0;
  const cublasStatus_t status = blas().cublasLtMatmulAlgoGetHeuristic(
      handle_, operation.get(), b_.get(), a_.get(), out_.get(), out_.get(),
      make_preference(device).get(), 1, &choice_, &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return false;
  check(status, "choose an algorithm");
  return found > 0 && choice_.state == CUBLAS_STATUS_SUCCESS;
}

}  // namespace tenon::cuda
