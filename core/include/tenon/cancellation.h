// Stopping a run that has started.
#pragma once

#include <functional>

namespace tenon {

// While it lives, runs on this thread call `should_stop` between their steps, and end with
// CANCELLED if it returns true. A step that has started is finished.
class [[nodiscard]] CancellationScope {
 public:
  explicit CancellationScope(std::function<bool()> should_stop);
  CancellationScope(const CancellationScope&) = delete;
  CancellationScope& operator=(const CancellationScope&) = delete;
  ~CancellationScope();

 private:
  friend void stop_if_cancelled();

  std::function<bool()> should_stop_;
  const CancellationScope* outer_;
};

}  // namespace tenon
