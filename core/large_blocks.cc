#include "core/large_blocks.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <vector>

namespace tenon {
namespace {

constexpr size_t kMostIdleBytes = size_t{256} << 20;
constexpr size_t kHugePage = size_t{2} << 20;
// Below this, a call to the system costs more than the pages that malloc may hold on to.
constexpr size_t kMinMapping = size_t{256} << 10;

struct IdleBlock {
  void* address;
  size_t size;
};

// Nothing waits for the mutex, so a forked child cannot hang on it.
struct Idle {
  // So that freeing a block allocates nothing.
  Idle() { blocks.reserve(kMostIdleBytes / kLargeBlock); }

  void shrink_to(size_t most) {
    for (; bytes > most; blocks.erase(blocks.begin())) {
      munmap(blocks.front().address, blocks.front().size);
      bytes -= blocks.front().size;
    }
  }

  std::mutex mutex;
  std::vector<IdleBlock> blocks;  // oldest first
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

size_t page_size() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

size_t distance_to_multiple(const void* address, size_t step) {
  return -reinterpret_cast<uintptr_t>(address) % step;
}

// Older systems do not align a mapping for huge pages, so it is cut out of a longer one.
void* map(size_t size) {
  size += -size % page_size();
  const size_t slack = size >= kHugePage ? kHugePage : 0;
  void* const start =
      mmap(nullptr, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  if (slack == 0) return start;
  const size_t before = distance_to_multiple(start, kHugePage);
  std::byte* const block = static_cast<std::byte*>(start) + before;
  if (before > 0) munmap(start, before);
  munmap(block + size, slack - before);
  madvise(block, size / kHugePage * kHugePage, MADV_HUGEPAGE);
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

Block allocate_pages(size_t size) {
  if (size < kMinMapping) return allocate_host(size);
  auto charge = std::make_shared<Charge>(size);
  void* const block = map(size);
  if (block == nullptr) {
    charge = nullptr;
    return allocate_host(size);
  }
  host_memory_counter().add(size);
  return {block, [size, charge = std::move(charge)](void* address) mutable {
            charge = nullptr;  // this function lives as long as any weak pointer does
            host_memory_counter().remove(size);
            munmap(address, size);
          }};
}

void discard_pages(void* address, size_t size) {
  const size_t before = distance_to_multiple(address, page_size());
  if (size < before) return;
  madvise(static_cast<std::byte*>(address) + before, (size - before) / page_size() * page_size(),
          MADV_DONTNEED);
}

}  // namespace tenon
