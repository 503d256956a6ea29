// The allocator behind tensors and host arenas, and the arithmetic of their sizes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "tenon/tensor.h"

namespace tenon {

// An owned allocation. `get()` is an address in host memory, or a handle in a device's.
using Block = std::shared_ptr<void>;

inline constexpr size_t kHostAlignment = 64;

// Throws RESOURCE_EXHAUSTED if the memory cannot be had.
Block allocate_host(size_t size);

// Both throw if the shape is negative or past the limits on rank and elements.
int64_t element_count(std::span<const int64_t> shape);
size_t byte_size(DType dtype, std::span<const int64_t> shape);

Ints dense_strides(std::span<const int64_t> shape);

}  // namespace tenon
