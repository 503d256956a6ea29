#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "plugins/cpu/processor.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

namespace fs = std::filesystem;

std::optional<int> quota_with(const std::map<std::string, std::string>& files) {
  const fs::path root = fs::path(testing::TempDir()) / cat("tenon_cgroup_", getpid());
  for (const auto& [name, contents] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << contents;
  }
  const std::optional<int> quota = cpu::cgroup_quota(root);
  fs::remove_all(root);
  return quota;
}

TEST(CpuThreads, FollowTheTightestQuota) {
  const std::pair<std::string, std::string> version_2 = {"proc/self/cgroup", "0::/pod/app\n"};
  EXPECT_EQ(quota_with({}), std::nullopt);
  EXPECT_EQ(quota_with({version_2, {"sys/fs/cgroup/pod/app/cpu.max", "max 100000\n"}}),
            std::nullopt);
  EXPECT_EQ(quota_with({version_2, {"sys/fs/cgroup/cpu.max", "50000 100000\n"}}), 1);
  EXPECT_EQ(quota_with({version_2,
                        {"sys/fs/cgroup/pod/cpu.max", "250000 100000"},
                        {"sys/fs/cgroup/pod/app/cpu.max", "800000 100000"}}),
            3);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/1\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            2);
}

constexpr const char* kNetwork = R"(
    input %x: float32[1, h, 12, 16]  input %w: float32[16, 16, 3, 3]  input %v: float32[16, 40]
    %conv = Conv(%x, %w) {strides = [1, 1], dilations = [1, 1], low = [1, 1], high = [1, 1]}
    %sum = Add(%conv, %x)  %wave = Sin(%sum)  %product = MatMul(%wave, %v)  %y = Softmax(%product) {axis = 3}
    return %y)";

TEST(CpuThreads, ConcurrentRunsEqualSerialOnes) {
  const ModelOptions options = {.device = "CPU", .const_inputs = {"w", "v"}};
  const Model serial = model_of(kNetwork, options);
  const Model shared = model_of(kNetwork, options);
  const std::vector<Tensor> weights = random_inputs(serial);
  std::vector<std::vector<Tensor>> inputs;
  std::vector<Tensor> expected;
  for (int i = 0; i < 8; ++i) {
    inputs.push_back({random_inputs(serial, 20 + i % 3, i)[0], weights[1], weights[2]});
    expected.push_back(run(serial, inputs.back()));
  }
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int i = 0; i < 8; ++i) {
    threads.emplace_back([&, i] {
      for (int round = 0; round < 50; ++round)
        ASSERT_TRUE(is_close(run(shared, inputs[i]), expected[i]));
    });
  }
}

TEST(CpuThreads, AForkedChildStartsThreadsOfItsOwn) {
  const Model model = model_of(kNetwork, {.device = "CPU"});
  const Model single = model_of(kNetwork, {.device = "CPU", .threads = 1});
  const std::vector<Tensor> inputs = random_inputs(model, 40);
  const Tensor expected = run(model, inputs);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const auto result = model.run_in_order(inputs);
    const bool sound = result.ok() && is_close(result->at(0), expected);
    _exit(sound && is_close(run(single, inputs), expected, 1e-4) ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(is_close(run(model, inputs), expected));
}

}  // namespace
}  // namespace tenon::test
