#include "core/kernels/string_store.h"

#include <algorithm>
#include <utility>

namespace tenon {
namespace {

constexpr size_t kSmallestChunk = size_t{4} << 10;
constexpr size_t kLargestChunk = size_t{1} << 20;  // but for one that holds a single string

}  // namespace

char* StringStore::allocate_in(void* store, size_t size) noexcept {
  try {
    return static_cast<StringStore*>(store)->allocate(size);
  } catch (...) {
    return nullptr;
  }
}

char* StringStore::allocate(size_t size) {
  const std::lock_guard lock(mutex_);
  if (chunks_.empty() || size > capacity_ - used_) {
    const size_t wanted = std::max(size, std::clamp(2 * capacity_, kSmallestChunk, kLargestChunk));
    chunks_.emplace_back(wanted);
    capacity_ = wanted;
    used_ = 0;
  }
  return static_cast<char*>(chunks_.back().data()) + std::exchange(used_, used_ + size);
}

}  // namespace tenon
