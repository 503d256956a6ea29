// Stopping a load or a run that has started.
#pragma once

#include <chrono>
#include <functional>

#include "tenon/status.h"

namespace tenon {

// While it lives, loads and runs on this thread call `should_stop` between their steps, also inside
// a loop, and end with CANCELLED if it returns true. A step that has started is finished.
class [[nodiscard]] CancellationScope {
 public:
  explicit CancellationScope(std::function<bool()> should_stop);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

 private:
  friend class DeadlineScope;
  friend void stop_if_cancelled();

  std::function<bool()> should_stop_;
  const CancellationScope* outer_;
  StatusCode code_ = StatusCode::kCancelled;
};

// The same with DEADLINE_EXCEEDED, once `timeout` has passed since the scope was made.
class [[nodiscard]] DeadlineScope {
 public:
  explicit DeadlineScope(std::chrono::duration<double> timeout);

 private:
  CancellationScope scope_;
};

}  // namespace tenon
