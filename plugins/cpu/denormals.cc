#include "plugins/cpu/denormals.h"

#include <pmmintrin.h>

#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

constexpr uint32_t kFlushing = _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
constexpr int64_t kMinElementsForWorkers = 1 << 15;

thread_local int depth = 0;

// Returns the mode that the thread had.
uint32_t start_flushing() {
  const uint32_t mode = _mm_getcsr();
  _mm_setcsr(mode | kFlushing);
  return mode;
}

template <typename Work>
void on_each_worker(int threads, const Work& work) {
  parallel_for(threads, threads, [&](int thread, int64_t /*begin*/, int64_t /*end*/) {
    if (thread > 0) work(thread);
  });
}

}  // namespace

FlushDenormals::FlushDenormals() : own_mode_(start_flushing()) { ++depth; }

// The workers come first: a thread that starts here inherits the caller's mode.
FlushDenormals::FlushDenormals(const plugin::Call& call) : own_mode_(_mm_getcsr()) {
  const int threads = thread_count(call);
  const int64_t size = call.input(0).size() + call.input(1).size() + call.output().size();
  if (depth == 0 && threads > 1 && size >= kMinElementsForWorkers) {
    modes_of_workers_.assign(threads, own_mode_);
    on_each_worker(threads, [&](int thread) { modes_of_workers_[thread] = start_flushing(); });
  }
  // A worker that oneDNN started under this thread's flushing would keep it for good.
  if (threads == 1 || !modes_of_workers_.empty()) start_flushing();
  ++depth;
}

FlushDenormals::~FlushDenormals() {
  --depth;
  _mm_setcsr(own_mode_);
  if (modes_of_workers_.empty()) return;
  on_each_worker(static_cast<int>(modes_of_workers_.size()),
                 [&](int thread) { _mm_setcsr(modes_of_workers_[thread]); });
}

}  // namespace tenon::cpu
