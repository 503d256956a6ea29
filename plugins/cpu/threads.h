// The one place that touches OpenMP. oneDNN runs on the same runtime, and so may the application.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "tenon/plugin/call.h"

namespace tenon::cpu {

// The smaller of the affinity mask and the control group's quota, when first asked.
int available_threads();

// How many threads the call may use.
int thread_count(const plugin::Call& call);

// Sets the calling thread's OpenMP thread count for the call, and restores it afterwards. Throws
// FAILED_PRECONDITION in a forked child where OpenMP would hang.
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

// Ends the threads that work for the calling one. OpenMP has no other way to stop their spinning.
void rest_threads();

// Splits [0, count) into a range for each of at most `threads` threads, and calls
// `body(thread, begin, end)`. If several throw, the exception of the lowest range comes out.
void parallel_for(int threads, int64_t count,
                  const std::function<void(int, int64_t, int64_t)>& body);

// The tasks that one thread takes: first a range of its own in order, then what is left of the
// others' ranges. So a thread that the system holds back delays the rest by one task at most.
class Tasks {
 public:
  struct alignas(64) Range {
    std::atomic<int64_t> next;
    int64_t end;
  };

  Tasks(std::span<Range> ranges, int thread) : ranges_(ranges), thread_(thread) {}

  std::optional<int64_t> next() {
    for (; finished_ < ranges_.size(); ++finished_) {
      Range& range = ranges_[(thread_ + finished_) % ranges_.size()];
      const int64_t task = range.next.fetch_add(1, std::memory_order_relaxed);
      if (task < range.end) return task;
    }
    return std::nullopt;
  }

 private:
  std::span<Range> ranges_;
  size_t thread_;
  size_t finished_ = 0;
};

// Calls `body(thread, tasks)` on at most `threads` threads, which share the tasks [0, count).
void parallel_tasks(int threads, int64_t count, const std::function<void(int, Tasks&)>& body);

}  // namespace tenon::cpu
