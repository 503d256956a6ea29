// The stand-in's libcublasLt: descriptors, and the rules for a product's arguments.
#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <string_view>

#include "tests/plugins/cuda/stand_in/gemm.h"
#include "tests/plugins/cuda/stand_in/gpu.h"

namespace tenon::stand_in {
namespace {

constexpr size_t kWorkspaceAlignment = 256;
// A product this deep wants a workspace, as one that is split along its depth would.
constexpr int64_t kDepthThatNeedsWorkspace = 16;
constexpr uint64_t kWorkspaceSize = 1000;

struct Handle {
  int gpu;
};

struct Operation {
  bool has_bias() const { return (epilogue & CUBLASLT_EPILOGUE_BIAS) != 0; }

  cublasComputeType_t compute_type;
  cudaDataType_t scale_type;
  int32_t transpose_a = CUBLAS_OP_N;
  int32_t transpose_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

struct Preference {
  uint64_t workspace_size = 0;
  uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<uint32_t, 4> alignments = {256, 256, 256, 256};  // of A, B, C and D
};

// It relies on all that the preference promised.
struct Algorithm {
  std::array<uint32_t, 4> alignments;
  uint64_t workspace_size;
  bool tf32;
};
static_assert(sizeof(Algorithm) <= sizeof(cublasLtMatmulAlgo_t));

Algorithm unpack(const cublasLtMatmulAlgo_t* packed) {
  require(packed != nullptr, "an algorithm must be given");
  Algorithm algorithm{};
  std::memcpy(&algorithm, packed, sizeof algorithm);
  return algorithm;
}

template <typename T>
T& as(void* descriptor) {
  require(descriptor != nullptr, "a descriptor must not be null");
  return *static_cast<T*>(descriptor);
}

template <typename T, typename Opaque>
cublasStatus_t create(Opaque** descriptor, const T& value) {
  *descriptor = reinterpret_cast<Opaque*>(new T(value));
  return CUBLAS_STATUS_SUCCESS;
}

template <typename T>
cublasStatus_t destroy(void* descriptor) {
  delete static_cast<T*>(descriptor);
  return CUBLAS_STATUS_SUCCESS;
}

template <typename T>
cublasStatus_t assign(T& attribute, const void* value, size_t size) {
  require(size == sizeof attribute, "an attribute must have its documented size");
  std::memcpy(&attribute, value, size);
  return CUBLAS_STATUS_SUCCESS;
}

// Runs the body of a function of the API.
template <typename Body>
cublasStatus_t entry(const Body& body) {
  try {
    return body();
  } catch (const Violation& violation) {
    report(violation);
    return CUBLAS_STATUS_INVALID_VALUE;
  }
}

void check_layout(const Layout& layout, const Layout& result) {
  constexpr int64_t kLimit = std::numeric_limits<int32_t>::max();
  require(layout.rows > 0 && layout.columns > 0, "a matrix must not be empty");
  require(layout.rows <= kLimit && layout.columns <= kLimit, "sizes must fit 32 bits");
  require(layout.leading >= layout.rows, "a leading dimension must cover a column");
  require(layout.type == result.type, "the operands must have one type");
  require(layout.batch_count > 0 && layout.batch_count == result.batch_count,
          "the operands must have one batch count");
  require(layout.batch_stride >= 0, "a batch stride must not be negative");
}

// The product without its addresses and factors.
Gemm checked_gemm(cublasLtHandle_t handle, const Operation& operation,
                  const std::array<cublasLtMatrixLayout_t, 4>& layouts) {
  require(as<Handle>(handle).gpu == current_gpu(), "the handle's GPU must be current");
  const Gemm gemm{.a = {nullptr, as<Layout>(layouts[0]), operation.transpose_a != CUBLAS_OP_N},
                  .b = {nullptr, as<Layout>(layouts[1]), operation.transpose_b != CUBLAS_OP_N},
                  .c = {nullptr, as<Layout>(layouts[2])},
                  .d = {nullptr, as<Layout>(layouts[3])},
                  .bias = operation.has_bias() ? operation.bias : nullptr,
                  .relu = (operation.epilogue & CUBLASLT_EPILOGUE_RELU) != 0};
  const Layout& d = gemm.d.layout;
  for (cublasLtMatrixLayout_t layout : layouts) check_layout(as<Layout>(layout), d);
  require(gemm.a.rows() == d.rows && gemm.b.columns() == d.columns &&
              gemm.a.columns() == gemm.b.rows() && gemm.c.layout == d,
          "the shapes must agree");
  require(d.batch_count == 1 || d.batch_stride >= d.leading * d.columns,
          "results must not overlap");

  const cublasComputeType_t compute = operation.compute_type;
  const bool is_double = d.type == CUDA_R_64F;
  require(compute == (is_double ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F) ||
              (compute == CUBLAS_COMPUTE_32F_FAST_TF32 && d.type == CUDA_R_32F),
          "the compute type must suit the operands");
  require(operation.scale_type == (is_double ? CUDA_R_64F : CUDA_R_32F),
          "the scale type must follow the compute type");
  require(operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT ||
              (operation.epilogue | CUBLASLT_EPILOGUE_RELU_BIAS) == CUBLASLT_EPILOGUE_RELU_BIAS,
          "only the bias and ReLU epilogues are imitated");
  require(!operation.has_bias() || gemm.bias != nullptr, "the bias's address must be set");
  return gemm;
}

// A product with a vector stands for those that the library computes without tensor cores.
bool would_use_tf32(const Operation& operation, const Gemm& gemm) {
  const char* forced = std::getenv("NVIDIA_TF32_OVERRIDE");
  return operation.compute_type == CUBLAS_COMPUTE_32F_FAST_TF32 &&
         major_version(current_gpu()) >= 8 &&
         (forced == nullptr || std::string_view(forced) != "0") &&
         std::min(gemm.d.rows(), gemm.d.columns()) > 1;
}

bool is_aligned(const void* address, size_t alignment) {
  return reinterpret_cast<uintptr_t>(address) % alignment == 0;
}

bool overlap(const void* first, size_t first_size, const Matrices& second) {
  const auto a = reinterpret_cast<uintptr_t>(first);
  const auto b = reinterpret_cast<uintptr_t>(second.address);
  return first_size > 0 && a < b + second.byte_size() && b < a + first_size;
}

void check_addresses(const Gemm& gemm, const Algorithm& algorithm, const void* workspace) {
  const std::array operands = {gemm.a, gemm.b, gemm.c, gemm.d};
  for (size_t i = 0; i < operands.size(); ++i) {
    require(is_aligned(operands[i].address, algorithm.alignments[i]),
            "an operand must be aligned as the preference said");
    require(!overlap(workspace, algorithm.workspace_size, operands[i]),
            "the workspace must not overlap an operand");
    const bool may_be_result = i >= 2 && operands[i].address == gemm.d.address;
    require(may_be_result || !overlap(gemm.d.address, gemm.d.byte_size(), operands[i]),
            "the result must not overlap an operand, unless it is C");
  }
  require(is_aligned(workspace, kWorkspaceAlignment), "the workspace must be aligned to 256");
}

double read_factor(const Operation& operation, const void* factor) {
  if (operation.scale_type == CUDA_R_64F) return *static_cast<const double*>(factor);
  return *static_cast<const float*>(factor);
}

void execute(const Gemm& gemm, void* workspace, size_t workspace_size) {
  static std::atomic<int64_t> products = 0;
  require(++products != setting("FAULT_AT", 0), "this fault was asked for");
  log("product on " + std::to_string(current_gpu()));
  if (workspace_size > 0) std::memset(resolve(workspace, workspace_size), 0xff, workspace_size);
  gemm.compute();
}

}  // namespace
}  // namespace tenon::stand_in

using namespace tenon::stand_in;

// The names are NVIDIA's.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

const char* cublasLtGetStatusName(cublasStatus_t status) {
  return status == CUBLAS_STATUS_INVALID_VALUE ? "CUBLAS_STATUS_INVALID_VALUE" : "another status";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return has_faulted() ? CUBLAS_STATUS_NOT_INITIALIZED : create(handle, Handle{current_gpu()});
}
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy<Handle>(handle); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  return create(layout,
                Layout{type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), leading});
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy<Layout>(layout);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t name,
                                                const void* value, size_t size) {
  return entry([&] {
    switch (name) {
      case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT:
        return assign(as<Layout>(layout).batch_count, value, size);
      case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET:
        return assign(as<Layout>(layout).batch_stride, value, size);
      default:
        throw Violation("this attribute of a layout is not imitated");
    }
  });
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t compute_type,
                                        cudaDataType_t scale_type) {
  return create(operation, Operation{compute_type, scale_type});
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return destroy<Operation>(operation);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation,
                                              cublasLtMatmulDescAttributes_t name,
                                              const void* value, size_t size) {
  return entry([&] {
    switch (name) {
      case CUBLASLT_MATMUL_DESC_TRANSA:
        return assign(as<Operation>(operation).transpose_a, value, size);
      case CUBLASLT_MATMUL_DESC_TRANSB:
        return assign(as<Operation>(operation).transpose_b, value, size);
      case CUBLASLT_MATMUL_DESC_EPILOGUE:
        return assign(as<Operation>(operation).epilogue, value, size);
      case CUBLASLT_MATMUL_DESC_BIAS_POINTER:
        return assign(as<Operation>(operation).bias, value, size);
      default:
        throw Violation("this attribute of a product is not imitated");
    }
  });
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return create(preference, Preference{});
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy<Preference>(preference);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void* value, size_t size) {
  return entry([&] {
    Preference& wanted = as<Preference>(preference);
    switch (name) {
      case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES:
        return assign(wanted.workspace_size, value, size);
      case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK:
        return assign(wanted.reduction_schemes, value, size);
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES:
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES:
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES:
      case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES:
        return assign(wanted.alignments[name - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES], value,
                      size);
      default:
        throw Violation("this attribute of a preference is not imitated");
    }
  });
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int requested,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int* found) {
  return entry([&] {
    require(requested > 0, "at least one algorithm must be requested");
    const Gemm gemm = checked_gemm(handle, as<Operation>(operation), {a, b, c, d});
    const Preference& wanted = as<Preference>(preference);
    const Layout& result = gemm.d.layout;
    require(element_size(result.type) > 2 ||
                (wanted.reduction_schemes & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) == 0,
            "partial sums must not be rounded to 16 bits");
    *found = 0;
    if (setting("NO_EPILOGUE", 0) != 0 && (gemm.bias != nullptr || gemm.relu))
      return CUBLAS_STATUS_SUCCESS;
    if (result.batch_count > setting("MAX_BATCH", result.batch_count) ||
        (result.type == CUDA_R_16BF && major_version(current_gpu()) < 8)) {
      return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    const bool splits =
        gemm.a.columns() >= kDepthThatNeedsWorkspace && wanted.workspace_size >= kWorkspaceSize;
    const Algorithm algorithm{wanted.alignments, splits ? kWorkspaceSize : 0,
                              would_use_tf32(as<Operation>(operation), gemm)};
    results[0] = {.workspaceSize = algorithm.workspace_size, .state = CUBLAS_STATUS_SUCCESS};
    std::memcpy(&results[0].algo, &algorithm, sizeof algorithm);
    *found = 1;
    return CUBLAS_STATUS_SUCCESS;
  });
}

cublasStatus_t cublasLtMatmulAlgoCapGetAttribute(const cublasLtMatmulAlgo_t* algorithm,
                                                 cublasLtMatmulAlgoCapAttributes_t name,
                                                 void* value, size_t size, size_t* written) {
  return entry([&] {
    require(name == CUBLASLT_ALGO_CAP_NUMERICAL_IMPL_FLAGS, "this capability is not imitated");
    const uint64_t flags = unpack(algorithm).tf32 ? CUBLASLT_NUMERICAL_IMPL_FLAGS_HMMA |
                                                        CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_TF32
                                                  : CUBLASLT_NUMERICAL_IMPL_FLAGS_FMA;
    *written = sizeof flags;
    return assign(*static_cast<uint64_t*>(value), &flags, size);
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a, cublasLtMatrixLayout_t a_layout,
                              const void* b, cublasLtMatrixLayout_t b_layout, const void* beta,
                              const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* packed,
                              void* workspace, size_t workspace_size, cudaStream_t stream) {
  return entry([&] {
    if (has_faulted()) return CUBLAS_STATUS_EXECUTION_FAILED;
    const Operation& described = as<Operation>(operation);
    const Algorithm algorithm = unpack(packed);
    Gemm gemm = checked_gemm(handle, described, {a_layout, b_layout, c_layout, d_layout});
    gemm.a.address = a;
    gemm.b.address = b;
    gemm.c.address = c;
    gemm.d.address = d;
    gemm.alpha = read_factor(described, alpha);
    gemm.beta = read_factor(described, beta);
    gemm.tf32 = algorithm.tf32;
    require(gemm.tf32 == would_use_tf32(described, gemm), "the algorithm must suit the product");
    require(workspace_size >= algorithm.workspace_size, "the workspace must be large enough");
    check_addresses(gemm, algorithm, workspace);
    const bool is_queued = enqueue(stream, [=] { execute(gemm, workspace, workspace_size); });
    return is_queued ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
  });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
