// The CUDA device's memory, streams and errors.
#include "tenon/device.h"

#include <cuda_runtime_api.h>
#include <sys/wait.h>

#include <iostream>
#include <memory>
#include <thread>

#include "core/devices/registry.h"
#include "tests/plugins/cuda/fixture.h"

namespace tenon::test {
namespace {

using CudaDevice = Cuda;

constexpr const char* kLayers = R"(
    input %x: float32[n, 32]  input %w: float32[32, 32]  input %bias: float32[32]
    %a = MatMul(%x, %w)  %b = Add(%a, %bias)  %c = Relu(%b)
    %d = MatMul(%c, %w)  %y = Add(%d, %x)
    return %y)";

TEST_F(CudaDevice, KeepsResultsOnTheGpuBetweenProducts) {
  const Model model = model_of(kLayers, strictly_on("CUDA"));
  EXPECT_EQ(ops_of(model), "upload upload upload FusedMatMul FusedMatMul download");
  EXPECT_TRUE(matches_reference(kLayers, model, random_inputs(model)));
}

TEST_F(CudaDevice, GetsAConstantOnce) {
  const std::string text = R"(
      input %x: float32[n, 2]
      %w = MatMul(float32[2, 1]{1, 2}, float32[1, 3]{3, 4, 5})  %y = MatMul(%x, %w)
      return %y)";
  const Model model = model_of(text, strictly_on("CUDA"));
  for (const int64_t rows : {1, 5, 5, 8}) {
    EXPECT_TRUE(matches_reference(text, model, random_inputs(model, rows)));
  }
  EXPECT_EQ(count("upload 24"), 1);
  EXPECT_EQ(count("product on 0"), 4);
}

TEST_F(CudaDevice, GetsAGuaranteedInputAgainOnlyWhenItIsAnotherTensor) {
  ModelOptions options = strictly_on("CUDA");
  options.const_inputs = {"w"};
  const Model model = model_of(kLayers, options);
  for (const int seed : {1, 2}) {
    const Tensor weights = random_inputs(model, 1, seed)[1];
    for (const int64_t rows : {3, 3, 7}) {
      std::vector<Tensor> inputs = random_inputs(model, rows);
      inputs[1] = weights;
      EXPECT_TRUE(matches_reference(kLayers, model, inputs));
    }
    EXPECT_EQ(count("upload 4096"), seed);
  }
}

TEST_F(CudaDevice, WorksOnItsOwnGpuAndRestoresTheApplications) {
  for (const int gpu : {0, 1}) {
    ASSERT_EQ(cudaSetDevice(1 - gpu), cudaSuccess);
    {
      const Model model = model_of(kLayers, strictly_on(cat("CUDA:", gpu)));
      EXPECT_TRUE(matches_reference(kLayers, model, random_inputs(model)));
    }
    EXPECT_EQ(count(cat("product on ", gpu)), 2);
    int current = -1;
    ASSERT_EQ(cudaGetDevice(&current), cudaSuccess);
    EXPECT_EQ(current, 1 - gpu);
  }
}

TEST_F(CudaDevice, ServesConcurrentRuns) {
  const Model model = model_of(kLayers, strictly_on("CUDA:1"));
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      for (int rows = 1; rows < 20; ++rows) {
        EXPECT_TRUE(matches_reference(kLayers, model, random_inputs(model, rows, seed)));
      }
    });
  }
}

TEST_F(CudaDevice, RunsAgainAfterRunningOutOfMemory) {
  const std::string text =
      "input %a: float32[n, 1] input %b: float32[1, n] %y = MatMul(%a, %b) return %y";
  const Model model = model_of(text, strictly_on("CUDA"));
  EXPECT_TRUE(is_error(model.run_in_order(random_inputs(model, 2100)).status(),
                       StatusCode::kResourceExhausted, "out of memory"));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  EXPECT_TRUE(matches_reference(text, model, random_inputs(model)));
}

TEST_F(CudaDevice, CountsItsMemoryAndKeepsAtMostASixteenthAsSpare) {
  const auto in_use = [] { return unwrap(config::get_memory_info("GPU:0")).current; };
  {
    ModelOptions options = strictly_on("CUDA");
    options.const_inputs = {"w"};
    const Model model = model_of(kLayers, options);
    run(model, random_inputs(model, 20000));
    EXPECT_GT(in_use(), 32 * 32 * 4);
  }
  EXPECT_EQ(in_use(), 0);
  void* everything = nullptr;
  ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
  ASSERT_EQ(cudaMalloc(&everything, kMemory - kMemory / 16), cudaSuccess);
  EXPECT_EQ(cudaFree(everything), cudaSuccess);
}

TEST_F(CudaDevice, ReusesSpareMemoryAndGivesItUpForALargerBlock) {
  const auto on_gpu = [](int64_t size) {
    return unwrap(Tensor::allocate(DType::uint8, {size})).to_device("CUDA").status();
  };
  check(on_gpu(1000));
  clear_log();
  check(on_gpu(1000));
  EXPECT_EQ(count("fresh memory"), 0);
  check(on_gpu(kMemory));
}

TEST_F(CudaDevice, StagesSmallCopiesInPinnedMemory) {
  const std::string text = "input %x: float32[n] %y = Neg(%x) return %y";
  // Each fits the staging area alone, but not both; and then neither.
  for (const auto& [size, pageable] : {std::pair(5, 0), {800000, 1}, {1100000, 2}}) {
    const Model model = model_of(text, strictly_on("CUDA"));
    run(model, random_inputs(model));
    clear_log();
    EXPECT_TRUE(matches_reference(text, model, random_inputs(model, size)));
    EXPECT_EQ(count("pageable"), pageable) << size;
  }
  setenv("TENON_STAND_IN_NO_PINNING", "1", 1);
  const Model model = model_of(text, strictly_on("CUDA"));
  EXPECT_TRUE(matches_reference(text, model, random_inputs(model)));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST_F(CudaDevice, UploadsWhatAnEarlierDownloadOnTheQueueBrings) {
  const Device& gpu = device_named("CUDA");
  const Block first = gpu.allocate(4);
  const Block second = gpu.allocate(4);
  int32_t value = 7;
  int32_t relay = 0;
  int32_t result = 0;
  gpu.run_and_wait([&](Queue& queue) {
    queue.copy(TENON_COPY_TO_DEVICE, &value, {first.get()}, 4);
    queue.copy(TENON_COPY_TO_HOST, &relay, {first.get()}, 4);
    queue.copy(TENON_COPY_TO_DEVICE, &relay, {second.get()}, 4);
    queue.copy(TENON_COPY_TO_HOST, &result, {second.get()}, 4);
  });
  EXPECT_EQ(result, 7);
}

TEST_F(CudaDevice, IsRefusedInAForkedChildAndStillWorksInTheParent) {
  auto model = std::make_unique<Model>(model_of(kLayers, strictly_on("CUDA")));
  const std::vector<Tensor> inputs = random_inputs(*model);
  run(*model, inputs);
  const pid_t child = fork();
  if (child == 0) {
    const bool refused = is_error(model->run_in_order(inputs).status(),
                                  StatusCode::kFailedPrecondition, "forked after CUDA had started");
    model.reset();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(matches_reference(kLayers, *model, inputs));
}

// Prints the outcomes of a run that faults and of two later ones.
void run_into_a_fault(const ModelOptions& options) {
  setenv("TENON_STAND_IN_FAULT_AT", "1", 1);
  unsetenv("TENON_STAND_IN_LOG");
  const Model model = model_of(kLayers, options);
  for (const int64_t rows : {3, 3, 9}) {
    std::cerr << model.run_in_order(random_inputs(model, rows)).status() << '\n';
  }
  _exit(0);
}

TEST_F(CudaDevice, SaysThatAStickyErrorNeedsARestart) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(run_into_a_fault(strictly_on("CUDA")), testing::ExitedWithCode(0),
              "(INTERNAL: [^\n]*cudaErrorIllegalAddress[^\n]*the process must restart\n){3}");
}

}  // namespace
}  // namespace tenon::test
