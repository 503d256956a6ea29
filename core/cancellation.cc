#include "tenon/cancellation.h"

#include <utility>

#include "core/error.h"

namespace tenon {
namespace {

thread_local const CancellationScope* innermost = nullptr;

}  // namespace

CancellationScope::CancellationScope(std::function<bool()> should_stop)
    : should_stop_(std::move(should_stop)), outer_(std::exchange(innermost, this)) {}

CancellationScope::~CancellationScope() { innermost = outer_; }

DeadlineScope::DeadlineScope(std::chrono::duration<double> timeout)
    : scope_([timeout, start = std::chrono::steady_clock::now()] {
        return std::chrono::steady_clock::now() - start >= timeout;
      }) {
  scope_.code_ = StatusCode::kDeadlineExceeded;
}

void stop_if_cancelled() {
  for (const CancellationScope* scope = innermost; scope != nullptr; scope = scope->outer_) {
    if (!scope->should_stop_ || !scope->should_stop_()) continue;
    fail(scope->code_, scope->code_ == StatusCode::kCancelled ? "the run was cancelled"
                                                              : "the deadline has passed");
  }
}

}  // namespace tenon
