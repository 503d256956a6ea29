#include "core/large_blocks.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <mutex>

namespace tenon {
namespace {

constexpr size_t kMostIdleBytes = size_t{256} << 20;

struct IdleBlock {
  void* address;
  size_t size;
};

// Nothing waits for the mutex, so a forked child cannot hang on it.
struct Idle {
  void shrink_to(size_t most) {
    for (; bytes > most; blocks.pop_front()) {
      munmap(blocks.front().address, blocks.front().size);
      bytes -= blocks.front().size;
    }
  }

  std::mutex mutex;
  std::deque<IdleBlock> blocks;  // oldest first
  size_t bytes = 0;
};

// Never destroyed, so that tensors may outlive main.
Idle& idle() {
  static auto* const instance = new Idle;
  return *instance;
}

// In steps of up to an eighth, so that sizes which are near each other share blocks.
size_t mapped_size(size_t size) {
  const size_t step = std::bit_floor(size) / 8;
  return (size + step - 1) / step * step;
}

void* map(size_t size) {
  void* block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) return nullptr;
  madvise(block, size, MADV_HUGEPAGE);
  return block;
}

}  // namespace

void* take_large_block(size_t size) {
  size = mapped_size(size);
  if (const std::unique_lock lock(idle().mutex, std::try_to_lock); lock) {
    const auto found = std::ranges::find(idle().blocks, size, &IdleBlock::size);
    if (found != idle().blocks.end()) {
      void* const block = found->address;
      idle().blocks.erase(found);
      idle().bytes -= size;
      return block;
    }
  }
  if (void* block = map(size)) return block;
  free_idle_large_blocks();
  return map(size);
}

void give_back_large_block(void* block, size_t size) {
  size = mapped_size(size);
  const std::unique_lock lock(idle().mutex, std::try_to_lock);
  if (!lock || size > kMostIdleBytes) {
    munmap(block, size);
    return;
  }
  idle().shrink_to(kMostIdleBytes - size);
  idle().blocks.push_back({block, size});
  idle().bytes += size;
}

void free_idle_large_blocks() {
  if (const std::unique_lock lock(idle().mutex, std::try_to_lock); lock) idle().shrink_to(0);
}

}  // namespace tenon
