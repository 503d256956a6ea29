// The bytes of the strings that kernels make.
#pragma once

#include <cstddef>
#include <mutex>
#include <vector>

#include "core/host_memory.h"

namespace tenon {

// Frees nothing until it is destroyed, and costs nothing until it is used.
class StringStore {
 public:
  // TenonCall's `allocate_string`.
  static char* allocate_in(void* store, size_t size) noexcept;

 private:
  char* allocate(size_t size);

  std::mutex mutex_;
  std::vector<HostMemory> chunks_;
  size_t capacity_ = 0;  // of the last chunk
  size_t used_ = 0;
};

}  // namespace tenon
