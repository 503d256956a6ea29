#include "core/ops/draws.h"

#include <mutex>
#include <random>
#include <utility>

#include "core/error.h"
#include "core/graph/graph.h"
#include "tenon/config.h"
#include "tenon/random.h"

namespace tenon {
namespace {

// It guards these two and every RunCounter.
std::mutex seed_mutex;
std::optional<int64_t> global_seed;
int64_t epoch = 0;

thread_local DrawScope* innermost = nullptr;

// Hashes `word` into `state`, by SplitMix64's finaliser.
uint64_t mixed(uint64_t state, uint64_t word) {
  uint64_t x = (state ^ word) + 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

}  // namespace

void random::set_seed(std::optional<int64_t> seed) {
  const std::lock_guard lock(seed_mutex);
  global_seed = seed;
  ++epoch;
}

DrawScope::DrawScope(RunCounter& counter)
    : counter_(counter), enclosing_(std::exchange(innermost, this)) {}

DrawScope::~DrawScope() { innermost = enclosing_; }

void DrawScope::number_run() {
  // Anew for each run, so that processes forked from one do not repeat each other.
  std::random_device system;
  entropy_ = std::uniform_int_distribution<uint64_t>()(system);
  const std::lock_guard lock(seed_mutex);
  if (std::exchange(counter_.epoch_, epoch) != epoch) counter_.runs_ = 0;
  run_ = counter_.runs_++;
  seed_ = global_seed;
}

uint64_t DrawScope::next_key(const Node& node) {
  if (innermost == nullptr) fail(StatusCode::kInternal, "a random op is not within a run");
  DrawScope& scope = *innermost;
  if (!scope.run_) scope.number_run();
  const auto& stream = node.attr<std::string>("stream");
  uint64_t key = 0;
  for (const int64_t word : node.attr<Ints>("seed")) key = mixed(key, word);
  if (node.attr<Ints>("seed").empty()) {
    if (!scope.seed_ && config::is_op_determinism_enabled()) {
      fail(StatusCode::kFailedPrecondition,
           "op determinism is enabled, so a random op needs a seed; call set_seed");
    }
    key = mixed(key, scope.seed_ ? *scope.seed_ : scope.entropy_);
    for (const char letter : stream) key = mixed(key, static_cast<unsigned char>(letter));
  }
  return mixed(mixed(key, *scope.run_), scope.counts_[stream]++);
}

DrawAttempt::DrawAttempt() : scope_(innermost) {
  if (scope_ != nullptr) counts_ = scope_->counts_;
}

DrawAttempt::~DrawAttempt() {
  if (scope_ != nullptr) scope_->counts_ = std::move(counts_);
}

}  // namespace tenon
