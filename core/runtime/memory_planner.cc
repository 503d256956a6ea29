#include "core/runtime/memory_planner.h"

#include <iterator>

namespace tenon {

size_t MemoryPlanner::take(size_t size) {
  size = aligned(size);
  if (size == 0) return 0;
  if (const auto best = gaps_by_size_.lower_bound({size, 0}); best != gaps_by_size_.end()) {
    const auto [room, offset] = *best;
    remove_gap(offset);
    if (room > size) add_gap(offset + size, room - size);
    return offset;
  }
  // No gap is large enough, so the arena grows, starting in a gap at its end if there is one.
  size_t offset = end_;
  if (!gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == end_) {
    offset = gaps_.rbegin()->first;
    remove_gap(offset);
  }
  end_ = offset + size;
  return offset;
}

void MemoryPlanner::give_back(size_t offset, size_t size) {
  size = aligned(size);
  if (size == 0) return;
  if (const auto next = gaps_.find(offset + size); next != gaps_.end()) {
    size += next->second;
    remove_gap(next->first);
  }
  if (const auto after = gaps_.upper_bound(offset); after != gaps_.begin()) {
    const auto [start, room] = *std::prev(after);
    if (start + room == offset) {
      remove_gap(start);
      offset = start;
      size += room;
    }
  }
  add_gap(offset, size);
}

void MemoryPlanner::add_gap(size_t offset, size_t size) {
  gaps_.emplace(offset, size);
  gaps_by_size_.emplace(size, offset);
}

void MemoryPlanner::remove_gap(size_t offset) {
  gaps_by_size_.erase({gaps_.at(offset), offset});
  gaps_.erase(offset);
}

}  // namespace tenon
