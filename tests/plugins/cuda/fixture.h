// Tests of the CUDA plugin on the stand-in.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "tests/support/models.h"

namespace tenon::test {

// CUDA:0 has compute capability 9.0 and CUDA:1 has 7.5.
class Cuda : public testing::Test {
 protected:
  static constexpr int64_t kMemory = 16 << 20;

  Cuda() {
    setenv("TENON_STAND_IN_GPUS", "9.0,7.5", 1);
    setenv("TENON_STAND_IN_MEMORY", cat(kMemory).c_str(), 1);
    setenv("TENON_STAND_IN_LOG", log_.c_str(), 1);
    setenv("TENON_KERNEL_CACHE", TENON_TEST_PLUGINS "/kernel_cache", 1);
    unsetenv("NVIDIA_TF32_OVERRIDE");
  }
  ~Cuda() override {
    for (const char* name : {"MAX_BATCH", "NO_CAPTURE", "NO_EPILOGUE", "NO_PINNING"})
      unsetenv(cat("TENON_STAND_IN_", name).c_str());
    config::enable_tensor_float_32_execution(true);
    clear_log();
  }

  // At full precision, and with nothing left to the host.
  static ModelOptions strictly_on(const std::string& device) {
    ModelOptions options{.device = device, .fallback = Fallback::kError};
    options.tf32 = false;
    return options;
  }

  void clear_log() const { std::filesystem::remove(log_); }

  // How many lines of the stand-in's log are `event`, alone or with more words.
  int count(const std::string& event) const {
    std::ifstream file(log_);
    int total = 0;
    for (std::string line; std::getline(file, line);)
      total += (line + " ").starts_with(event + " ") ? 1 : 0;
    return total;
  }

 private:
  std::string log_ = cat(testing::TempDir(), "tenon_stand_in_", getpid(), ".log");
};

}  // namespace tenon::test
