#include "tests/faults/allocations.h"

#include <atomic>
#include <cstdlib>
#include <new>
#include <utility>

namespace tenon::test {
namespace {

constexpr int64_t kNever = INT64_MAX;

std::atomic<int64_t> live = 0;
thread_local int64_t left = kNever;
thread_local bool fails_the_rest = false;

void* allocate(size_t size) noexcept {
  if (--left == -1 || (left < 0 && fails_the_rest)) return nullptr;
  ++live;
  return std::malloc(size == 0 ? 1 : size);
}

void release(void* block) noexcept {
  if (block != nullptr) --live;
  std::free(block);
}

}  // namespace

int64_t live_allocations() { return live; }

void fail_allocation_after(int64_t count, bool and_the_rest) {
  left = count;
  fails_the_rest = and_the_rest;
}

bool allocation_has_failed() { return std::exchange(left, kNever) < 0; }

}  // namespace tenon::test

void* operator new(size_t size) {
  if (void* block = tenon::test::allocate(size)) return block;
  throw std::bad_alloc();
}
void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return tenon::test::allocate(size);
}
void operator delete(void* block) noexcept { tenon::test::release(block); }
void operator delete(void* block, size_t /*size*/) noexcept { tenon::test::release(block); }
