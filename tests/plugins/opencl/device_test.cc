// Products, memory, threads and forks.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/plugins/printed/fixture.h"

namespace tenon::test {
namespace {

using OpenClDevice = Printed;

std::string product(const std::string& a, const std::string& b, const std::string& attrs = "") {
  return cat("input %a: ", a, " input %b: ", b, " %y = MatMul(%a, %b) {", attrs, "} return %y");
}

// One test, since PoCL takes many seconds to compile each of CLBlast's routines.
TEST_F(OpenClDevice, Products) {
  check(product("float32[5, n]", "float32[n, 7]"), {0, 1, 33}, 1e-5);
  check(product("float32[9, 5]", "float32[7, 9]", "transpose_a = true, transpose_b = true"), {1},
        1e-5);
  check(product("float32[n, 5, 9]", "float32[7, 9]", "transpose_b = true"), {1, 4}, 1e-5);
  check(product("float32[n, 1, 5, 9]", "float32[3, 9, 7]"), {1, 2, 4}, 1e-5);
  check(product("float32[n, 1, 2]", "float32[n, 2, 1]"), {70001}, 1e-5);
  check(product("float64[5, 9]", "float64[9, 7]"), {1}, 1e-14);

  // An earlier result stays in the arena, and the next must not depend on it.
  const std::string text = product("float32[2, 2]", "float32[2, 2]");
  const Model model = on_device(text);
  const std::string nans = "float32[2, 2]{nan, nan, nan, nan}";
  EXPECT_EQ(run_text(model, {nans, nans}), nans);
  EXPECT_TRUE(matches_reference(text, model, random_inputs(model), 1e-5));

  // Large enough for CLBlast's tiled kernel, and in need of no padding.
  const std::string large =
      product("float32[2, 1024, 1024]", "float32[2, 1024, 1024]", "transpose_a = true");
  const std::vector<Tensor> inputs = random_inputs(on_device(large));
  EXPECT_TRUE(is_close(run(on_device(large), inputs),
                       run(model_of(large, {.device = "CPU"}), inputs), 1e-5));
}

TEST_F(OpenClDevice, KeepsTensorsBetweenRuns) {
  const Model model = on_device("input %x: float32[n] %y = Neg(%x) return %y");
  const Tensor x = unwrap(tensor_of("float32[2]{1, 2}").to_device("OPENCL"));
  const Tensor y = unwrap(model.run_in_order({{x}}, {}, Model::Outputs::kOnDevice))[0];
  EXPECT_EQ(y.device(), "OPENCL:0");
  unwrap(model.run_in_order({{y}}, {{y}}));
  EXPECT_EQ(to_string(unwrap(y.copy())), "float32[2]{1, 2}");
}

constexpr const char* kOuterSum =
    "input %a: float32[n, 1] input %b: float32[1, n] %y = Add(%a, %b) return %y";

TEST_F(OpenClDevice, ServesConcurrentRuns) {
  const Model model = on_device(kOuterSum);
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      for (int size = 2; size < 100; ++size)
        EXPECT_TRUE(matches_reference(kOuterSum, model, random_inputs(model, size, seed)));
    });
  }
}

TEST_F(OpenClDevice, RunsAgainAfterRunningOutOfMemory) {
  // What Gather reads must be in memory, so the device is asked for a terabyte.
  const std::string text = R"(input %a: float32[n, 1] input %b: float32[1, n]
                              %s = Add(%a, %b) %y = Gather(%s, int64[1]{0}) {axis = 0} return %y)";
  const Model model = on_device(text);
  EXPECT_TRUE(is_error(model.run_in_order(random_inputs(model, 1 << 19)).status(),
                       StatusCode::kResourceExhausted, "OPENCL:0: cannot allocate"));
  EXPECT_TRUE(matches_reference(text, model, random_inputs(model)));
}

TEST_F(OpenClDevice, LeavesTheApplicationsSignalsAlone) {
  check(kOuterSum, {3});
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGUSR2}) {
    struct sigaction action {};
    ASSERT_EQ(sigaction(signal, nullptr, &action), 0);
    EXPECT_TRUE(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) << signal;
  }
}

TEST_F(OpenClDevice, IsRefusedInAForkedChildAndStillWorksInTheParent) {
  auto model = std::make_unique<Model>(on_device(kOuterSum));
  const std::vector<Tensor> inputs = random_inputs(*model);
  run(*model, inputs);
  const pid_t child = fork();
  if (child == 0) {
    const bool refused =
        is_error(model->run_in_order(inputs).status(), StatusCode::kFailedPrecondition,
                 "forked after OpenCL had started");
    model.reset();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(matches_reference(kOuterSum, *model, inputs));
}

}  // namespace
}  // namespace tenon::test
