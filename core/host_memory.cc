#include "core/host_memory.h"

#include <malloc.h>

#include <algorithm>
#include <new>

#include "core/error.h"
#include "core/large_blocks.h"
#include "core/limits.h"

namespace tenon {
namespace {

// About what a tensor takes besides its elements, of which it may have none.
constexpr size_t kSmallestCharge = 256;

constinit MemoryCounter host_counter;

int storage_bits(DType dtype) {
  if (dtype == DType::string) return 8 * sizeof(TenonString);
  return info(dtype).bits == 0 ? 8 * sizeof(void*) : info(dtype).bits;
}

}  // namespace

void MemoryCounter::add(size_t size) {
  ++allocations_;
  const int64_t now = current_ += static_cast<int64_t>(size);
  int64_t peak = peak_;
  while (now > peak && !peak_.compare_exchange_weak(peak, now)) {
  }
}

MemoryCounter& host_memory_counter() { return host_counter; }

// Aligned by hand: aligned_alloc has no per-thread cache, and small tensors feel that.
HostMemory::HostMemory(size_t size)
    : charge_(std::max(size, kSmallestCharge)),
      unaligned_(size >= kLargeBlock ? take_large_block(size)
                                     : ::operator new(size + kHostAlignment, std::nothrow),
                 Free{size}) {
  if (!unaligned_) {
    fail(StatusCode::kResourceExhausted, "cannot allocate ", size, " bytes of host memory");
  }
  host_counter.add(size);
}

void* HostMemory::data() const {
  auto* const address = static_cast<std::byte*>(unaligned_.get());
  return address + -reinterpret_cast<uintptr_t>(address) % kHostAlignment;
}

void HostMemory::Free::operator()(void* address) const {
  host_counter.remove(size);
  size >= kLargeBlock ? give_back_large_block(address, size) : ::operator delete(address);
}

Block allocate_host(size_t size) {
  const auto memory = std::make_shared<HostMemory>(size);
  return {memory, memory->data()};
}

void trim_host_memory() {
  free_idle_large_blocks();
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void expect_base_dtype(DType dtype) {
  if (info(dtype).dtype == DType::invalid) {
    invalid("no tensor has the type with the number ", as_datatype_enum(dtype));
  }
  if (is_ref(dtype)) {
    invalid("no tensor has the type ", name(dtype), "; use ", name(base_dtype(dtype)));
  }
}

int64_t element_count(std::span<const int64_t> shape) {
  if (shape.size() > kMaxRank) invalid("rank ", shape.size(), " is over the limit of ", kMaxRank);
  // Zeros are left out of the limit, so that the strides of an empty tensor cannot overflow.
  int64_t count = 1;
  bool empty = false;
  for (const int64_t dim : shape) {
    if (dim < 0) invalid("shape [", join(shape), "] has a negative dimension");
    empty = empty || dim == 0;
    if (__builtin_mul_overflow(count, std::max<int64_t>(dim, 1), &count) || count > kMaxElements) {
      fail(StatusCode::kResourceExhausted, "shape [", join(shape),
           "] is over the limit of 2^40 elements");
    }
  }
  return empty ? 0 : count;
}

size_t byte_size(DType dtype, std::span<const int64_t> shape) {
  const size_t size = (element_count(shape) * storage_bits(dtype) + 7) / 8;
  check_limit(Limit::kTensorBytes, size, "the size of a tensor in bytes");
  return size;
}

Ints dense_strides(std::span<const int64_t> shape) {
  Ints strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

}  // namespace tenon
