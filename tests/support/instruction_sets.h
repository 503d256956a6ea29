// Tests that run once for each way in which the CPU device can run loops.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "core/error.h"
#include "tenon/device.h"
#include "tenon/testing.h"

namespace tenon::test {

// The parameter is a value of the option cpu.instruction_set, or "off" for no compilation.
class WithInstructionSet : public testing::TestWithParam<std::string> {
 protected:
  static bool compiles() { return GetParam() != "off"; }

  void SetUp() override {
    if (!compiles()) return;
    TENON_SKIP_UNLESS_BUILT_WITH_XLA();
    previous_ = to_string(unwrap(find_device("CPU")).capabilities.at("generated_code"));
    const Status status = config::set_plugin_option("cpu.instruction_set", GetParam());
    if (!status.ok()) GTEST_SKIP() << status.message();
  }

  void TearDown() override {
    if (!previous_.empty()) check(config::set_plugin_option("cpu.instruction_set", previous_));
  }

 private:
  std::string previous_;
};

#define TENON_FOR_EACH_INSTRUCTION_SET(Suite)                                             \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("off", "portable", "AVX2", "AVX512"), \
                           [](const auto& test) { return test.param; })

}  // namespace tenon::test
