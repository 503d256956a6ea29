// Shares the host's threads among the runs that overlap, and lets them rest after a run.
#pragma once

#include <atomic>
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

  int available = 0;  // 0 if the first device does not advertise `threads`
  std::optional<bool> spin;
  std::vector<const TenonDeviceType*> can_rest;
  // The size of the last run's inputs if that run was small, and otherwise -1.
  std::atomic<int64_t> small_input_bytes = -1;
};

// Stands around one run.
class ThreadShare {
 public:
  // Lowers `settings.threads` to this run's share.
  ThreadShare(ThreadUse& use, std::span<const Tensor> inputs, Settings& settings);
  ThreadShare(const ThreadShare&) = delete;
  ThreadShare& operator=(const ThreadShare&) = delete;
  ~ThreadShare();

 private:
  bool is_better_alone(std::span<const Tensor> inputs);

  ThreadUse& use_;
  int threads_ = 0;
  int64_t input_bytes_ = 0;
  std::optional<std::chrono::steady_clock::time_point> start_;
};

}  // namespace tenon
