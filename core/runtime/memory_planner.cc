#include "core/runtime/memory_planner.h"

#include <algorithm>
#include <iterator>

namespace tenon {

size_t MemoryPlanner::take(size_t size) {
  size = aligned(size);
  if (size == 0) return 0;
  auto best = gaps_.end();
  for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
    if (gap->size >= size && (best == gaps_.end() || gap->size < best->size)) best = gap;
  }
  if (best != gaps_.end()) {
    const size_t offset = best->offset;
    *best = {offset + size, best->size - size};
    if (best->size == 0) gaps_.erase(best);
    return offset;
  }
  // No gap is large enough, so the arena grows, starting in a gap at its end if there is one.
  size_t offset = end_;
  if (!gaps_.empty() && gaps_.back().offset + gaps_.back().size == end_) {
    offset = gaps_.back().offset;
    gaps_.pop_back();
  }
  end_ = offset + size;
  return offset;
}

void MemoryPlanner::give_back(size_t offset, size_t size) {
  size = aligned(size);
  if (size == 0) return;
  auto next = std::ranges::upper_bound(gaps_, offset, {}, &Gap::offset);
  if (next != gaps_.end() && next->offset == offset + size) {
    size += next->size;
    next = gaps_.erase(next);
  }
  if (next != gaps_.begin() && std::prev(next)->offset + std::prev(next)->size == offset) {
    std::prev(next)->size += size;
  } else {
    gaps_.insert(next, {offset, size});
  }
}

}  // namespace tenon
