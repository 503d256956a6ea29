// The stand-in is worth something only if it catches mistakes.
#include <cublasLt.h>
#include <cuda_runtime_api.h>

#include <array>
#include <cmath>

#include "tests/plugins/cuda/fixture.h"

namespace tenon::test {
namespace {

class StandIn : public Cuda {
 protected:
  static constexpr size_t kSize = 1024;

  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
    ASSERT_EQ(cudaMalloc(reinterpret_cast<void**>(&memory), kSize), cudaSuccess);
    ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  }
  void TearDown() override {
    EXPECT_EQ(cudaStreamDestroy(stream), cudaSuccess);
    EXPECT_EQ(cudaFree(memory), cudaSuccess);
  }

  // Of 2x2 matrices, at these offsets in `memory`.
  cublasStatus_t multiply(size_t a, size_t b, size_t d, int64_t leading = 2) const {
    cublasLtHandle_t handle = nullptr;
    cublasLtMatmulDesc_t operation = nullptr;
    cublasLtMatrixLayout_t layout = nullptr;
    cublasLtMatmulPreference_t preference = nullptr;
    cublasLtCreate(&handle);
    cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
    cublasLtMatrixLayoutCreate(&layout, CUDA_R_32F, 2, 2, leading);
    cublasLtMatmulPreferenceCreate(&preference);
    cublasLtMatmulHeuristicResult_t choice{};
    int found = 0;
    cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle, operation, layout, layout, layout, layout, preference, 1, &choice, &found);
    const float one = 1;
    const float zero = 0;
    if (status == CUBLAS_STATUS_SUCCESS) {
      status =
          cublasLtMatmul(handle, operation, &one, memory + a, layout, memory + b, layout, &zero,
                         memory + d, layout, memory + d, layout, &choice.algo, nullptr, 0, stream);
    }
    cublasLtMatmulPreferenceDestroy(preference);
    cublasLtMatrixLayoutDestroy(layout);
    cublasLtMatmulDescDestroy(operation);
    cublasLtDestroy(handle);
    return status;
  }

  char* memory = nullptr;
  cudaStream_t stream = nullptr;
};

TEST_F(StandIn, KeepsDeviceMemoryFromTheHost) {
  EXPECT_DEATH(*static_cast<volatile char*>(memory) = 0, "");
}

TEST_F(StandIn, DoesNothingUntilTheWaitAndStartsWithNan) {
  float value = 0;
  ASSERT_EQ(cudaMemcpyAsync(&value, memory, 4, cudaMemcpyDeviceToHost, stream), cudaSuccess);
  EXPECT_EQ(value, 0);
  ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  EXPECT_TRUE(std::isnan(value));
}

TEST_F(StandIn, FaultsPastTheEndOfAnAllocation) {
  const auto write_past_the_end = [&] {
    multiply(0, 0, kSize);
    _exit(cudaStreamSynchronize(stream) == cudaErrorIllegalAddress ? 0 : 1);
  };
  EXPECT_EXIT(write_past_the_end(), testing::ExitedWithCode(0), "within bounds");
}

TEST_F(StandIn, MultipliesColumnMajorMatrices) {
  const std::array<float, 4> a = {1, 2, 3, 4};
  const std::array<float, 4> b = {5, 6, 7, 8};
  std::array<float, 4> d{};
  cudaMemcpyAsync(memory, a.data(), sizeof a, cudaMemcpyHostToDevice, stream);
  cudaMemcpyAsync(memory + 256, b.data(), sizeof b, cudaMemcpyHostToDevice, stream);
  ASSERT_EQ(multiply(0, 256, 512), CUBLAS_STATUS_SUCCESS);
  cudaMemcpyAsync(d.data(), memory + 512, sizeof d, cudaMemcpyDeviceToHost, stream);
  ASSERT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  EXPECT_EQ(d, (std::array<float, 4>{1 * 5 + 3 * 6, 2 * 5 + 4 * 6, 1 * 7 + 3 * 8, 2 * 7 + 4 * 8}));
}

TEST_F(StandIn, RefusesBadArguments) {
  EXPECT_EQ(multiply(4, 256, 512), CUBLAS_STATUS_INVALID_VALUE) << "misaligned";
  EXPECT_EQ(multiply(0, 256, 256), CUBLAS_STATUS_INVALID_VALUE) << "overlapping";
  EXPECT_EQ(multiply(0, 256, 512, 1), CUBLAS_STATUS_INVALID_VALUE) << "short leading dimension";
  ASSERT_EQ(cudaSetDevice(1), cudaSuccess);
  EXPECT_EQ(multiply(0, 256, 512), CUBLAS_STATUS_INVALID_VALUE) << "another GPU's stream";
  ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

}  // namespace
}  // namespace tenon::test
