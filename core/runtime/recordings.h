// Runs of kernels that a device records once, and then replays with one call.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "core/host_memory.h"

namespace tenon {

// Consecutive steps, all kernels of the plan's device, that touch only constants and arenas.
struct Span {
  int first_step = 0;
  int end_step = 0;
  bool may_fault = false;
};

// The recordings of one binding. They hold addresses, so each workspace has its own.
class Recordings {
 public:
  // For the holder of the workspace alone.
  struct Set {
    std::weak_ptr<void> arenas;
    // Shapes that come only once are not worth recording, and a library may need a first call.
    bool has_run = false;
    // By span, for those that have been tried; without an owner where the device could not record.
    std::vector<Block> spans;
  };

  // The set for these arenas, which is valid while they live. Those of others that have gone are
  // dropped.
  Set& in(const std::shared_ptr<void>& arenas) {
    const std::lock_guard lock(mutex_);
    sets_.remove_if([](const Set& set) { return set.arenas.expired(); });
    for (Set& set : sets_) {
      if (set.arenas.lock() == arenas) return set;
    }
    return sets_.emplace_back(Set{arenas});
  }

 private:
  std::mutex mutex_;
  std::list<Set> sets_;
};

}  // namespace tenon
