// Keeps what a parser builds within the memory limit. Two bytes of a file can ask for a struct of
// two hundred.
#pragma once

#include <cstddef>
#include <utility>

#include "core/memory_budget.h"

namespace tenon {

// Adds up an estimate for this thread while it lives. One inside another counts by itself.
class ParseMeter {
 public:
  ParseMeter() : outer_(std::exchange(innermost(), this)) {}
  ParseMeter(const ParseMeter&) = delete;
  ParseMeter& operator=(const ParseMeter&) = delete;
  ~ParseMeter() { innermost() = outer_; }

  // Throws RESOURCE_EXHAUSTED once the sum is over the limit. Without a meter it does nothing.
  static void count(size_t bytes) {
    ParseMeter* const meter = innermost();
    if (meter == nullptr) return;
    meter->sum_ += bytes;
    if (meter->sum_ - meter->checked_ < kBetweenChecks) return;
    expect_room(1, meter->sum_);
    meter->checked_ = meter->sum_;
  }

 private:
  static constexpr size_t kBetweenChecks = 1 << 20;

  static ParseMeter*& innermost() {
    static constinit thread_local ParseMeter* meter = nullptr;
    return meter;
  }

  ParseMeter* outer_;
  size_t sum_ = 0;
  size_t checked_ = 0;
};

}  // namespace tenon
