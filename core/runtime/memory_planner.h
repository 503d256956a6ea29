// Packs buffers into one arena, so that those whose lifetimes overlap never share a byte.
#pragma once

#include <cstddef>
#include <vector>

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
  struct Gap {
    size_t offset;
    size_t size;
  };

  size_t aligned(size_t size) const { return (size + alignment_ - 1) & ~(alignment_ - 1); }

  size_t alignment_;
  size_t end_ = 0;
  std::vector<Gap> gaps_;  // in order, and never adjacent. They are few
};

}  // namespace tenon
