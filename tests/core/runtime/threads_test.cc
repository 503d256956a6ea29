// Many callers at once. These use no OpenMP, so ThreadSanitizer sees every lock.
#include <atomic>
#include <latch>
#include <thread>

#include "core/devices/registry.h"
#include "tenon/cancellation.h"
#include "tenon/device.h"
#include "tenon/ops.h"
#include "tenon/plugin/capabilities.h"
#include "tenon/plugin/registrar.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

constexpr const char* kNetwork = R"(
    input %x: float32[1, h, 3, 2]  input %w: float32[2, 2, 3, 3]  input %v: float32[2, 4]
    %conv = Conv(%x, %w) {strides = [1, 1], dilations = [1, 1], low = [1, 1], high = [1, 1]}
    %sum = Add(%conv, %x)  %product = MatMul(%sum, %v)  %y = Softmax(%product) {axis = 3}
    return %y)";

TEST(Threads, EightOnOneModelEqualSerialRunsWhileTheProcessChanges) {
  constexpr int kCallers = 8;
  constexpr int kShapes = 12;
  const ModelOptions options = {.device = "REFERENCE", .const_inputs = {"w", "v"}};
  const Model serial = model_of(kNetwork, options);
  const Model shared = model_of(kNetwork, options);
  const std::vector<Tensor> weights = random_inputs(serial);
  std::vector<std::vector<Tensor>> inputs;
  std::vector<Tensor> expected;
  for (int i = 0; i < kShapes; ++i) {
    inputs.push_back({random_inputs(serial, 1 + i, i)[0], weights[1], weights[2]});
    expected.push_back(run(serial, inputs.back()));
  }
  std::atomic<int> running = kCallers;
  std::vector<std::jthread> callers;
  callers.reserve(kCallers);
  for (int caller = 0; caller < kCallers; ++caller) {
    callers.emplace_back([&, caller] {
      for (int round = 0; round < 1000; ++round) {
        const int i = (caller + round) % kShapes;
        EXPECT_TRUE(is_close(run(shared, inputs[i]), expected[i]));
      }
      --running;
    });
  }
  for (int round = 0; running > 0; ++round) {
    config::enable_tensor_float_32_execution(round % 2 != 0);
    config::set_max_threads(round % 3);
    check(load_plugin(
              cat(TENON_TEST_PLUGINS "/libtenon_", round % 2 != 0 ? "tiny" : "deferred", ".so"))
              .status());
    check(config::set_plugin_option("reference.emulate_tf32", "0"));
    if (round % 8 == 0) shared.release_memory();
    const DeviceScope scope = unwrap(device("REFERENCE"));
    EXPECT_EQ(text_of(unwrap(add(round, 1))), cat("int32[]{", round + 1, "}"));
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  config::enable_tensor_float_32_execution(true);
  config::set_max_threads(0);
}

// A device with 32 threads. Its Neg gives the number that it may use, after calling `meanwhile`.
std::function<void()> meanwhile;
std::atomic<int> rests = 0;

void report_threads(const plugin::Call& call) {
  if (meanwhile) meanwhile();
  *call.output().data<int32_t>() = call.settings().threads == 0 ? 32 : call.settings().threads;
}

TenonCode add_crowded_device(const TenonHost* host, TenonError* error) {
  return plugin::guard(error, [&] {
    plugin::Registrar registrar(host, {.name = "crowded"});
    registrar.add_device_type(
        {.name = "CROWDED",
         .describe = [](void*, int32_t index, TenonDeviceInfo* info, TenonError*) -> TenonCode {
           if (index > 0) return TENON_NOT_FOUND;
           plugin::Capabilities()
               .integer("threads", 32)
               .flag("determinism", true)
               .describe("", info);
           return TENON_OK;
         },
         .rest = [](void*) { ++rests; }});
    registrar.add_function<report_threads>({.op = "Neg"});
  });
}

class ThreadShares : public testing::Test {
 protected:
  void SetUp() override {
    check(Registry::global().add("crowded", [] { return add_crowded_device; }).status);
    config::set_max_threads(32);
  }
  void TearDown() override {
    config::set_max_threads(0);
    config::disable_op_determinism();
    meanwhile = nullptr;
  }

  static Model model(ModelOptions options = {}) {
    options.device = "CROWDED";
    options.spin = options.spin.value_or(true);  // so that no share rests on a time
    return model_of("input %x: int32[]  %y = Neg(%x)  return %y", options);
  }
  static int threads_of(const Model& model) {
    return run(model, {tensor_of("int32[]{0}")}).values<int32_t>()[0];
  }
  // Of runs that are all under way at once, in rising order.
  static std::vector<int> threads_of_overlapping(const Model& model, int count) {
    std::latch all_inside(count);
    meanwhile = [&] { all_inside.arrive_and_wait(); };
    std::vector<int> shares(count);
    {
      std::vector<std::jthread> callers;
      callers.reserve(count);
      for (int& share : shares) callers.emplace_back([&] { share = threads_of(model); });
    }
    meanwhile = nullptr;
    std::ranges::sort(shares);
    return shares;
  }
};

TEST_F(ThreadShares, TheCapHoldsOverAModelsOption) {
  EXPECT_EQ(threads_of(model()), 32);
  EXPECT_EQ(threads_of(model({.threads = 6})), 6);
  config::set_max_threads(4);
  EXPECT_EQ(threads_of(model({.threads = 6})), 4);
  EXPECT_EQ(threads_of(model({.threads = 3})), 3);
}

TEST_F(ThreadShares, SixteenCallersGetNoHelpersPastTheCap) {
  config::set_max_threads(8);
  std::vector<int> expected(14, 1);
  expected.insert(expected.end(), {4, 4});
  const Model shared = model({.threads = 4});
  EXPECT_EQ(threads_of_overlapping(shared, 16), expected);
  EXPECT_EQ(threads_of(shared), 4);
}

TEST_F(ThreadShares, DeterminismKeepsTheCountWhateverTheLoad) {
  config::enable_op_determinism();
  config::set_max_threads(8);
  EXPECT_EQ(threads_of_overlapping(model(), 3), std::vector<int>(3, 8));
}

TEST_F(ThreadShares, ThreadsRestAsTheModelSays) {
  for (const bool spin : {false, true}) {
    const Model chosen = model({.spin = spin});
    rests = 0;
    for (int i = 0; i < 3; ++i) threads_of(chosen);
    EXPECT_EQ(rests, spin ? 0 : 3);
  }
}

TEST(Deadline, EndsARunBetweenStepsAndLeavesTheModelUsable) {
  const Model model = model_of(kNetwork, {.device = "REFERENCE"});
  const std::vector<Tensor> inputs = random_inputs(model);
  const Tensor expected = run(model, inputs);
  {
    const DeadlineScope passed(std::chrono::seconds(0));
    EXPECT_TRUE(
        is_error(model.run_in_order(inputs).status(), StatusCode::kDeadlineExceeded, "deadline"));
  }
  const DeadlineScope distant(std::chrono::hours(1));
  EXPECT_TRUE(is_close(run(model, inputs), expected));
}

}  // namespace
}  // namespace tenon::test
