#include "core/runtime/thread_share.h"

#include <algorithm>
#include <atomic>

namespace tenon {
namespace {

using Clock = std::chrono::steady_clock;

// After a pause this long, threads that had spun for the next run would have done so in vain.
constexpr auto kLongPause = std::chrono::milliseconds(5);
// Over all its threads. One thread does this much in less time than others would spin afterwards.
constexpr auto kSmallRun = std::chrono::milliseconds(4);

struct Load {
  int runs = 0;
  int threads = 0;
};

alignas(sizeof(Load)) std::atomic<Load> process_load;
thread_local std::optional<Clock::time_point> last_end;

template <typename Change>
void change_load(const Change& change) {
  Load before = process_load;
  while (!process_load.compare_exchange_weak(before, change(before))) {
  }
}

}  // namespace

ThreadUse::ThreadUse(std::span<const Device* const> devices, std::optional<bool> spins)
    : spin(spins) {
  // A model on a GPU must not hold the host's threads for the few steps that may fall back.
  if (!devices.empty())
    available = static_cast<int>(std::clamp<int64_t>(devices[0]->integer("threads"), 0, INT16_MAX));
  for (const Device* device : devices) {
    if (device->type().abi().rest != nullptr) can_rest.push_back(&device->type().abi());
  }
}

ThreadShare::ThreadShare(ThreadUse& use, std::span<const Tensor> inputs, Settings& settings)
    : use_(use) {
  const int chosen_cap = config::max_threads();
  const int cap = chosen_cap > 0 ? chosen_cap : use.available;
  if (cap == 0) return;
  const int most = use.available > 0 ? use.available : cap;
  const int wanted = settings.threads > 0 ? std::min(settings.threads, most) : most;
  if (use.available == 0) {
    settings.threads = wanted;
    return;
  }
  const bool is_alone =
      use.available > 1 && wanted > 1 && !settings.deterministic && is_better_alone(inputs);
  change_load([&](Load load) {
    // The order of a sum may follow the threads, so equal bits need a count that others cannot
    // move.
    const int share =
        settings.deterministic ? cap : std::min(cap / (load.runs + 1), cap - load.threads);
    threads_ = is_alone ? 1 : std::clamp(share, 1, wanted);
    return Load{load.runs + 1, load.threads + threads_};
  });
  if (threads_ < wanted) settings.threads = threads_;
}

ThreadShare::~ThreadShare() {
  if (threads_ > 0)
    change_load([&](Load load) { return Load{load.runs - 1, load.threads - threads_}; });
  if (start_) {
    last_end = Clock::now();
    const bool was_small = (*last_end - *start_) * threads_ < kSmallRun;
    use_.small_input_bytes.store(was_small ? input_bytes_ : -1, std::memory_order_relaxed);
  }
  if (use_.spin.value_or(true)) return;
  for (const TenonDeviceType* type : use_.can_rest) type->rest(type->user_data);
}

// Threads that are never woken do not spin, and starting them again can take milliseconds. The last
// run stands for this one, and the pause before this one for the pause after it.
bool ThreadShare::is_better_alone(std::span<const Tensor> inputs) {
  if (use_.spin.value_or(false)) return false;
  start_ = Clock::now();
  for (const Tensor& input : inputs)
    input_bytes_ += input ? static_cast<int64_t>(input.byte_size()) : 0;
  const bool is_sparse = use_.spin || (last_end && *start_ - *last_end > kLongPause);
  return is_sparse && input_bytes_ <= use_.small_input_bytes.load(std::memory_order_relaxed);
}

}  // namespace tenon
