// Warm runs as CUDA graphs.
#include <cuda_runtime_api.h>

#include <thread>

#include "core/devices/registry.h"
#include "tenon/cancellation.h"
#include "tests/plugins/cuda/fixture.h"

namespace tenon::test {
namespace {

// Its second input, and the sizes, are first needed after a kernel has run.
constexpr const char* kLayers = R"(
    input %x: float32[n, 8]  input %w: float32[8, 8]
    %a = Tanh(%x)  %b = MatMul(%a, %w)
    %sizes = Sizes() {values = [n, 2*n], dtype = int64, shape = [2, 1, 1]}
    %scale = Cast(%sizes) {to = float32}  %c = Mul(%b, %scale)  %y = MatMul(%c, %w)
    return %y)";

class CudaReplay : public Cuda {
 protected:
  // With new values each time. Gives how many of the runs were replays.
  int check_runs(const Model& model, int runs, int64_t rows = 3) {
    clear_log();
    for (int i = 0; i < runs; ++i)
      EXPECT_TRUE(matches_reference(kLayers, model, random_inputs(model, rows, ++seed_)));
    return count("replay");
  }

  const Model layers = model_of(kLayers, strictly_on("CUDA"));

 private:
  int seed_ = 0;
};

TEST_F(CudaReplay, AWarmRunIsOneLaunchAndItsCopies) {
  EXPECT_EQ(check_runs(layers, 2), 1);
  EXPECT_EQ(check_runs(layers, 1), 1);
  EXPECT_EQ(count("upload"), 3);
  EXPECT_EQ(count("download"), 1);
  EXPECT_EQ(count("queued"), 3 + 1 + 1);
  EXPECT_EQ(count("wait"), 1);
  EXPECT_EQ(count("graph made") + count("fresh memory") + count("pageable"), 0);
}

TEST_F(CudaReplay, EachShapeHasItsOwnRecordingUntilTheArenaMoves) {
  EXPECT_EQ(check_runs(layers, 2, 40), 1);
  EXPECT_EQ(check_runs(layers, 2, 5), 1);
  EXPECT_EQ(check_runs(layers, 1, 40), 1);
  EXPECT_EQ(check_runs(layers, 1, 900), 0);
  EXPECT_EQ(check_runs(layers, 3, 40), 2);
  EXPECT_EQ(count("graph destroyed"), 1);
  layers.release_memory();
  EXPECT_EQ(count("graph destroyed"), 3);
  EXPECT_EQ(check_runs(layers, 2, 40), 1);
}

TEST_F(CudaReplay, FollowsTheTf32Setting) {
  const Model model = model_of(
      "input %a: float32[2, 1] input %b: float32[1, 2] %p = MatMul(%a, %b) %y = Neg(%p) return %y",
      {.device = "CUDA"});
  for (const bool permitted : {true, false, true, false}) {
    config::enable_tensor_float_32_execution(permitted);
    for (int i = 0; i < 2; ++i) {
      const Tensor y =
          run(model, {tensor_of("float32[2, 1]{1.0001, 1}"), tensor_of("float32[1, 2]{1, 1}")});
      EXPECT_EQ(y.values<float>()[0], permitted ? -1 : -1.0001F);
    }
  }
  EXPECT_EQ(count("graph made"), 2);
  EXPECT_EQ(count("replay"), 6);
}

TEST_F(CudaReplay, FollowsAGuaranteedInputThatIsReplaced) {
  ModelOptions options = strictly_on("CUDA");
  options.const_inputs = {"w"};
  const Model model = model_of(kLayers, options);
  for (const int seed : {1, 2}) {
    const std::vector<Tensor> inputs = random_inputs(model, 3, seed);
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(matches_reference(kLayers, model, inputs));
  }
  EXPECT_EQ(count("replay"), 4);
}

TEST_F(CudaReplay, ReportsAnIndexOutOfRange) {
  const Model model = model_of(R"(input %x: float32[2, 1] input %i: int64[1]
                                  %g = Gather(%x, %i) {axis = 0} %y = MatMul(%g, %g) return %y)",
                               strictly_on("CUDA"));
  const auto pick = [&](const char* index) {
    return run_text(model, {"float32[2, 1]{2, 3}", cat("int64[1]{", index, "}")});
  };
  for (int i = 0; i < 2; ++i) EXPECT_EQ(pick("1"), "float32[1, 1]{9}");
  EXPECT_TRUE(is_invalid([&] { pick("2"); }, "Gather"));
  EXPECT_EQ(count("replay"), 2);
  EXPECT_EQ(pick("0"), "float32[1, 1]{4}");
}

TEST_F(CudaReplay, GoesRoundAStepOnTheHost) {
  const std::string text = R"(input %x: float32[3, 3]
                              %a = MatMul(%x, %x) %b = Neg(%a) %c = Scan(%b) {kind = "sum", axis = 0}
                              %d = MatMul(%c, %x) %y = Neg(%d) return %y)";
  const Model model =
      model_of(text, {.device = "CUDA", .fallback = Fallback::kAllow, .tf32 = false});
  for (const int seed : {1, 2, 3})
    EXPECT_TRUE(matches_reference(text, model, random_inputs(model, 3, seed)));
  EXPECT_EQ(count("replay"), 4);
}

TEST_F(CudaReplay, ACaptureThatFailsCostsNothingAndIsNotTriedAgain) {
  setenv("TENON_STAND_IN_NO_CAPTURE", "1", 1);
  EXPECT_EQ(check_runs(layers, 4), 0);
  EXPECT_EQ(count("capture spoilt"), 1);
  EXPECT_EQ(count("product"), 8);
}

TEST_F(CudaReplay, NoCodeOfTheApplicationRunsDuringACapture) {
  int polls = 0;
  const CancellationScope scope([&] {
    ++polls;
    return cudaDeviceSynchronize() != cudaSuccess;
  });
  EXPECT_EQ(check_runs(layers, 2), 1);
  EXPECT_GT(polls, 0);
}

TEST_F(CudaReplay, CanBeTurnedOff) {
  EXPECT_EQ(check_runs(layers, 2), 1);
  check(config::set_plugin_option("cuda.graphs", "off"));
  EXPECT_EQ(check_runs(layers, 3), 0);
  check(config::set_plugin_option("cuda.graphs", "on"));
  EXPECT_EQ(check_runs(layers, 2), 1);
}

TEST_F(CudaReplay, ThreadsRecordWhileOthersAllocateAndWaitForTheGpu) {
  {
    const std::jthread waiter([](const std::stop_token& stop) {
      while (!stop.stop_requested()) device_named("CUDA").wait_for_all();
    });
    std::vector<std::jthread> threads;
    threads.reserve(3);
    for (int thread = 0; thread < 3; ++thread) {
      threads.emplace_back([&, thread] {
        for (int i = 0; i < 40; ++i)
          EXPECT_TRUE(
              matches_reference(kLayers, layers, random_inputs(layers, 10 - i / 4, i + thread)));
      });
    }
  }
  EXPECT_GT(count("replay"), 0);
  EXPECT_EQ(count("capture spoilt"), 0);
}

}  // namespace
}  // namespace tenon::test
