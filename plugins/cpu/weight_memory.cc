#include "plugins/cpu/weight_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <new>
#include <utility>

#include "plugins/cpu/rounding.h"

namespace tenon::cpu {
namespace {

constexpr std::align_val_t kCacheLine{64};
constexpr int64_t kHugePage = 2 << 20;
// Address space is reserved this much at a time. It takes memory only where it is touched.
constexpr int64_t kStretch = 128 << 20;
// Smaller blocks would lose too much by filling whole pages.
constexpr size_t kSmallestMapped = 64 << 10;

// Each block is unmapped by itself, so nothing is kept about those that are handed out.
class Stretch {
 public:
  void* take(int64_t bytes) {
    const std::lock_guard lock(mutex_);
    if (end_ - next_ < bytes) reserve(std::max(kStretch, round_up(bytes, kHugePage)));
    return std::exchange(next_, next_ + bytes);
  }

 private:
  void reserve(int64_t bytes) {
    void* const mapped = mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) throw std::bad_alloc();
    if (next_ != end_) munmap(next_, end_ - next_);
    auto* const start = static_cast<char*>(mapped);
    const auto skipped = -reinterpret_cast<uintptr_t>(start) % kHugePage;
    if (skipped > 0) munmap(start, skipped);
    next_ = start + skipped;
    end_ = start + bytes + kHugePage;
    madvise(next_, end_ - next_, MADV_HUGEPAGE);
  }

  std::mutex mutex_;
  char* next_ = nullptr;
  char* end_ = nullptr;
};

}  // namespace

WeightMemory::WeightMemory(size_t bytes) {
  static auto* const stretch = new Stretch;
  if (bytes < kSmallestMapped) {
    block_ = {::operator new(bytes, kCacheLine), Release{0}};
    return;
  }
  const int64_t mapped = round_up(static_cast<int64_t>(bytes), sysconf(_SC_PAGESIZE));
  block_ = {stretch->take(mapped), Release{static_cast<size_t>(mapped)}};
}

void WeightMemory::Release::operator()(void* block) const {
  if (mapped_bytes == 0) return ::operator delete(block, kCacheLine);
  munmap(block, mapped_bytes);
}

}  // namespace tenon::cpu
