#include "core/runtime/thread_share.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace tenon {
namespace {

using Clock = std::chrono::steady_clock;

// After a pause this long, waiting threads have mostly stopped spinning by themselves.
constexpr auto kLongPause = std::chrono::milliseconds(5);
// Beside a longer run their spinning is a small cost, and starting them again is not free either.
constexpr auto kShortRun = std::chrono::milliseconds(10);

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
  for (const Device* device : devices) {
    const auto threads =
        static_cast<int>(std::clamp<int64_t>(device->integer("threads"), 0, INT16_MAX));
    available = std::max(available, threads);
    if (device->type().abi().rest != nullptr) can_rest.push_back(&device->type().abi());
  }
}

ThreadShare::ThreadShare(const ThreadUse& use, Settings& settings) : use_(use) {
  const int chosen_cap = config::max_threads();
  const int cap = chosen_cap > 0 ? chosen_cap : use.available;
  if (cap == 0) return;
  const int most = use.available > 0 ? use.available : cap;
  const int wanted = settings.threads > 0 ? std::min(settings.threads, most) : most;
  change_load([&](Load load) {
    // The order of a sum may follow the threads, so equal bits need a count that others cannot
    // move.
    const int share =
        settings.deterministic ? cap : std::min(cap / (load.runs + 1), cap - load.threads);
    threads_ = std::clamp(share, 1, wanted);
    return Load{load.runs + 1, load.threads + threads_};
  });
  if (threads_ < wanted || use.available == 0) settings.threads = threads_;
  if (threads_ > 1 && !use.spin) start_ = Clock::now();
}

ThreadShare::~ThreadShare() {
  if (threads_ > 0)
    change_load([&](Load load) { return Load{load.runs - 1, load.threads - threads_}; });
  if (!should_rest()) return;
  for (const TenonDeviceType* type : use_.can_rest) type->rest(type->user_data);
}

// Left to itself, it takes the pause before this run for the one that will follow.
bool ThreadShare::should_rest() const {
  if (use_.spin) return !*use_.spin;
  if (threads_ <= 1) return false;
  const Clock::time_point now = Clock::now();
  const std::optional<Clock::time_point> before = std::exchange(last_end, now);
  return before && start_ - *before > kLongPause && now - start_ < kShortRun;
}

}  // namespace tenon
