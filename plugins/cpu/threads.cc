#include "plugins/cpu/threads.h"

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

#include "plugins/cpu/processor.h"

namespace tenon::cpu {
namespace {

constexpr int kRangesOnStack = 8;

std::atomic<bool> lost_team_in_fork = false;
thread_local bool may_have_team = false;
thread_local bool forks_with_team = false;

// By name, since the application may have brought a runtime from before OpenMP 5. That one then has
// our threads, and the function in ours would not end them.
decltype(&omp_pause_resource_all) find_pause() {
  const auto library_of = [](const void* function) {
    Dl_info facts{};
    return dladdr(function, &facts) != 0 ? facts.dli_fbase : nullptr;
  };
  void* const pause = dlsym(RTLD_DEFAULT, "omp_pause_resource_all");
  if (library_of(pause) != library_of(dlsym(RTLD_DEFAULT, "GOMP_parallel"))) return nullptr;
  return reinterpret_cast<decltype(&omp_pause_resource_all)>(pause);
}

// Ends the threads that work for the calling one, whoever started them. False if it could not.
bool end_team() {
  static const auto pause = find_pause();
  return pause != nullptr && !lost_team_in_fork && pause(omp_pause_soft) == 0;
}

// A child has only the thread that forked. With no team to wait for, that starts a new one.
const int kRegistered =
    pthread_atfork([] { forks_with_team = !end_team() && may_have_team; }, nullptr,
                   [] { lost_team_in_fork = lost_team_in_fork || forks_with_team; });

void check_fork() {
  if (lost_team_in_fork) {
    throw plugin::Error(TENON_FAILED_PRECONDITION,
                        "this process was forked while OpenMP had threads that it could not end; "
                        "load models after forking, or use one thread");
  }
}

}  // namespace

int available_threads() {
  static const int count = std::min(affinity_count(), cgroup_quota().value_or(affinity_count()));
  return count;
}

int thread_count(const plugin::Call& call) {
  const int wanted = call.settings().threads;
  return wanted > 0 ? std::min(wanted, available_threads()) : available_threads();
}

ThreadScope::ThreadScope(int threads) : previous_(omp_get_max_threads()) {
  if (threads > 1) {
    check_fork();
    may_have_team = true;
  }
  omp_set_num_threads(threads);
}

ThreadScope::~ThreadScope() { omp_set_num_threads(previous_); }

void rest_threads() {
  if (may_have_team && end_team()) may_have_team = false;
}

void parallel_for(int threads, int64_t count,
                  const std::function<void(int, int64_t, int64_t)>& body) {
  if (threads == 1) return body(0, 0, count);
  const ThreadScope scope(threads);
  std::mutex mutex;
  std::exception_ptr failure;
  int failed_thread = threads;
#pragma omp parallel
  {
    const int thread = omp_get_thread_num();
    const int team = omp_get_num_threads();
    try {
      body(thread, count * thread / team, count * (thread + 1) / team);
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (thread < failed_thread) failure = std::current_exception();
      failed_thread = std::min(failed_thread, thread);
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void parallel_tasks(int threads, int64_t count, const std::function<void(int, Tasks&)>& body) {
  std::array<Tasks::Range, kRangesOnStack> few;
  std::vector<Tasks::Range> many(threads > kRangesOnStack ? threads : 0);
  const std::span ranges(many.empty() ? few.data() : many.data(), threads);
  for (int i = 0; i < threads; ++i) {
    ranges[i].next.store(count * i / threads, std::memory_order_relaxed);
    ranges[i].end = count * (i + 1) / threads;
  }
  parallel_for(threads, threads, [&](int thread, int64_t /*begin*/, int64_t /*end*/) {
    Tasks tasks(ranges, thread);
    body(thread, tasks);
  });
}

}  // namespace tenon::cpu
