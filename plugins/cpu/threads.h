// The one place that touches OpenMP. oneDNN runs on the same runtime, and so may the application.
#pragma once

#include <cstdint>
#include <functional>

#include "tenon/plugin/call.h"

namespace tenon::cpu {

// The smaller of the affinity mask and the control group's quota, when first asked.
int available_threads();

// How many threads the call may use.
int thread_count(const plugin::Call& call);

// Sets the calling thread's OpenMP thread count for the call, and restores it afterwards. Throws
// FAILED_PRECONDITION in a child that was forked after threads had started, where OpenMP would
// hang.
class ThreadScope {
 public:
  explicit ThreadScope(int threads);
  explicit ThreadScope(const plugin::Call& call) : ThreadScope(thread_count(call)) {}
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;
  ~ThreadScope();

 private:
  int previous_;
};

// Splits [0, count) into a range for each of at most `threads` threads, and calls
// `body(thread, begin, end)`. If several throw, the exception of the lowest range comes out.
void parallel_for(int threads, int64_t count,
                  const std::function<void(int, int64_t, int64_t)>& body);

}  // namespace tenon::cpu
