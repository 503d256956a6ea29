// Packs buffers into one arena, so that those whose lifetimes overlap never share a byte.
#pragma once

#include <cstddef>
#include <map>
#include <set>

namespace tenon {

// Hands out offsets as a run would need them: walk the steps in order, taking what each writes and
// giving back what it read last.
class MemoryPlanner {
 public:
  // `alignment` is a power of two.
  explicit MemoryPlanner(size_t alignment) : alignment_(alignment) {}

  size_t take(size_t size);
  void give_back(size_t offset, size_t size);

  // The size of an arena that holds all that was ever taken.
  size_t arena_size() const { return end_; }

 private:
  size_t aligned(size_t size) const { return (size + alignment_ - 1) & ~(alignment_ - 1); }
  void add_gap(size_t offset, size_t size);
  void remove_gap(size_t offset);

  size_t alignment_;
  size_t end_ = 0;
  std::map<size_t, size_t> gaps_;                     // offset to size; never adjacent
  std::set<std::pair<size_t, size_t>> gaps_by_size_;  // size and offset
};

}  // namespace tenon
