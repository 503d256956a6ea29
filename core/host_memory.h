// The allocator behind tensors and host arenas, and the arithmetic of their sizes.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/memory_budget.h"
#include "tenon/device.h"
#include "tenon/tensor.h"

namespace tenon {

// Keeps the figures of one memory.
class MemoryCounter {
 public:
  void add(size_t size);
  void remove(size_t size) { current_ -= static_cast<int64_t>(size); }
  void reset_peak() { peak_ = current_.load(); }
  MemoryInfo info() const { return {current_, peak_, allocations_}; }

 private:
  std::atomic<int64_t> current_ = 0;
  std::atomic<int64_t> peak_ = 0;
  std::atomic<int64_t> allocations_ = 0;
};

// Counts the tensors and arenas that the core has allocated in host memory.
MemoryCounter& host_memory_counter();
inline MemoryInfo host_memory_info() { return host_memory_counter().info(); }

inline constexpr size_t kHostAlignment = 64;

class HostMemory {
 public:
  HostMemory() = default;
  // Throws RESOURCE_EXHAUSTED if the memory cannot be had, or is over the thread's budget.
  explicit HostMemory(size_t size);

  void* data() const;

 private:
  struct Free {
    void operator()(void* address) const;
    size_t size;
  };

  Charge charge_;
  std::unique_ptr<void, Free> unaligned_;
};

// A shared allocation. `get()` is an address in host memory, or a handle in a device's.
using Block = std::shared_ptr<void>;

Block allocate_host(size_t size);

// Has the allocator hand its free pages back to the system.
void trim_host_memory();

// Throws for `invalid`, an unknown number and a _REF type.
void expect_base_dtype(DType dtype);

// Both throw if the shape is negative or past the limits on rank, elements and bytes.
int64_t element_count(std::span<const int64_t> shape);
size_t byte_size(DType dtype, std::span<const int64_t> shape);

Ints dense_strides(std::span<const int64_t> shape);

}  // namespace tenon
