// The stand-in is worth something only if it catches mistakes.
#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <nvrtc.h>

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

  // Compiles a kernel of `float* x` with this body, and queues one block of it on `memory`.
  cudaError_t launch(const std::string& body, unsigned threads = 64, unsigned blocks = 1) {
    const std::string source =
        "extern \"C\" __global__ void __launch_bounds__(64) test(float* x) {" + body + "}";
    nvrtcProgram program = nullptr;
    nvrtcCreateProgram(&program, source.c_str(), "test.cu", 0, nullptr, nullptr);
    const std::array options = {"--gpu-architecture=sm_90", "--fmad=false"};
    EXPECT_EQ(nvrtcCompileProgram(program, options.size(), options.data()), NVRTC_SUCCESS);
    size_t size = 0;
    nvrtcGetCUBINSize(program, &size);
    std::string code(size, 0);
    nvrtcGetCUBIN(program, code.data());
    nvrtcDestroyProgram(&program);
    cudaLibrary_t library = nullptr;
    cudaKernel_t kernel = nullptr;
    cudaLibraryLoadData(&library, code.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
    cudaLibraryGetKernel(&kernel, library, "test");
    void* argument = &memory;
    return cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), &argument, 0, stream);
  }

  float first_element() const {
    float value = 0;
    cudaMemcpyAsync(&value, memory, sizeof value, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(stream);
    return value;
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

TEST_F(StandIn, ShowsAMissingBarrier) {
  const auto last_threads_number = [&](const char* barrier) {
    EXPECT_EQ(launch(cat("__shared__ float s[64]; s[threadIdx.x] = threadIdx.x;", barrier,
                         "if (threadIdx.x == 0) x[0] = s[63];")),
              cudaSuccess);
    return first_element();
  };
  EXPECT_EQ(last_threads_number("__syncthreads();"), 63);
  EXPECT_NE(last_threads_number("__syncwarp();"), 63);
}

TEST_F(StandIn, ShufflesWithinAWarp) {
  ASSERT_EQ(launch("const float other = __shfl_xor_sync(0xffffffffu, (float)threadIdx.x, 5);"
                   "if (threadIdx.x == 33) x[0] = other;"),
            cudaSuccess);
  EXPECT_EQ(first_element(), 33 ^ 5);
}

TEST_F(StandIn, EndsAKernelThatBreaksARule) {
  const auto run_kernel = [&](const char* body) {
    launch(body);
    _exit(cudaStreamSynchronize(stream) == cudaSuccess ? 0 : 1);
  };
  EXPECT_EXIT(run_kernel("x[255] = 0;"), testing::ExitedWithCode(0), "");
  EXPECT_DEATH(run_kernel("x[0] = x[256];"), "");
  EXPECT_DEATH(run_kernel("struct __align__(16) P { float a[4]; }; *(P*)x = *(P*)(x + 5);"), "");
  EXPECT_DEATH(run_kernel("if (threadIdx.x < 32) __syncthreads();"), "must all meet");
}

TEST_F(StandIn, HoldsALaunchToItsLimits) {
  EXPECT_EQ(launch("", 65), cudaErrorInvalidValue);
  EXPECT_EQ(launch("", 1, 0), cudaErrorInvalidValue);
  EXPECT_EQ(launch("", 1, 1U << 31), cudaErrorInvalidValue);
  (void)cudaGetLastError();
}

TEST_F(StandIn, SpoilsACaptureThatWaitsOrAllocates) {
  void* other = nullptr;
  const std::array<std::function<cudaError_t()>, 3> mistakes = {
      [&] { return cudaStreamSynchronize(stream); }, cudaDeviceSynchronize,
      [&] { return cudaMalloc(&other, 1); }};
  for (const auto& mistake : mistakes) {
    ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), cudaSuccess);
    EXPECT_EQ(mistake(), cudaErrorStreamCaptureUnsupported);
    cudaGraph_t graph = nullptr;
    EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
  }
  (void)cudaGetLastError();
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
