// Memory for packed weights. Large blocks lie end to end in huge pages, which are quicker to fill
// and to read through; no block is rounded up to one.
#pragma once

#include <cstddef>
#include <memory>

namespace tenon::cpu {

class WeightMemory {
 public:
  WeightMemory() = default;
  // Aligned to a cache line, and not cleared. Throws std::bad_alloc.
  explicit WeightMemory(size_t bytes);

  template <typename T>
  T* data() const {
    return static_cast<T*>(block_.get());
  }

 private:
  struct Release {
    void operator()(void* block) const;
    size_t mapped_bytes;  // 0 for a block from the heap
  };

  std::unique_ptr<void, Release> block_;
};

}  // namespace tenon::cpu
