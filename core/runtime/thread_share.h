// Shares the host's threads among the runs that overlap, and lets them rest after a run.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <vector>

#include "core/devices/device.h"
#include "core/runtime/settings.h"

namespace tenon {

// What a model's devices and options say about host threads.
struct ThreadUse {
  ThreadUse(std::span<const Device* const> devices, std::optional<bool> spins);

  int available = 0;  // 0 if no device advertises `threads`
  std::optional<bool> spin;
  std::vector<const TenonDeviceType*> can_rest;
};

// Stands around one run.
class ThreadShare {
 public:
  // Lowers `settings.threads` to this run's share.
  ThreadShare(const ThreadUse& use, Settings& settings);
  ThreadShare(const ThreadShare&) = delete;
  ThreadShare& operator=(const ThreadShare&) = delete;
  ~ThreadShare();

 private:
  bool should_rest() const;

  const ThreadUse& use_;
  int threads_ = 0;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace tenon
