#include "core/fork_guard.h"

#include <pthread.h>

#include <atomic>

#include "core/error.h"

namespace tenon {
namespace {

std::atomic<int> busy_threads = 0;
thread_local int depth = 0;
bool locks_may_be_held = false;

void after_fork() { locks_may_be_held = busy_threads > (depth > 0 ? 1 : 0); }

const int kRegistered = pthread_atfork(nullptr, nullptr, after_fork);

}  // namespace

ForkGuard::ForkGuard() {
  if (locks_may_be_held) {
    fail(StatusCode::kFailedPrecondition,
         "this process was forked while another thread was running a program; fork earlier, or "
         "spawn");
  }
  if (depth++ == 0) ++busy_threads;
}

ForkGuard::~ForkGuard() {
  if (--depth == 0) --busy_threads;
}

}  // namespace tenon
