#include "core/host_memory.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "core/error.h"

namespace tenon {
namespace {

std::atomic<int64_t> current_bytes;
std::atomic<int64_t> peak_bytes;
std::atomic<int64_t> allocation_count;

void count_allocation(int64_t size) {
  ++allocation_count;
  const int64_t now = current_bytes += size;
  int64_t peak = peak_bytes;
  while (now > peak && !peak_bytes.compare_exchange_weak(peak, now)) {
  }
}

}  // namespace

Block allocate_host(size_t size) {
  const size_t padded = (size / kHostAlignment + 1) * kHostAlignment;
  void* data = std::aligned_alloc(kHostAlignment, padded);
  if (data == nullptr) {
    fail(StatusCode::kResourceExhausted, "cannot allocate ", size, " bytes of host memory");
  }
  const auto counted = static_cast<int64_t>(size);
  count_allocation(counted);
  return {data, [counted](void* address) {
            current_bytes -= counted;
            std::free(address);
          }};
}

MemoryInfo host_memory_info() { return {current_bytes, peak_bytes, allocation_count}; }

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
  return (element_count(shape) * info(dtype).bits + 7) / 8;
}

Ints dense_strides(std::span<const int64_t> shape) {
  Ints strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

}  // namespace tenon
