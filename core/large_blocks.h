// Host memory in pieces that malloc would map afresh each time. Touching fresh pages can take
// longer than the kernel that fills them, so a few blocks are kept when they are freed.
#pragma once

#include <cstddef>

namespace tenon {

inline constexpr size_t kLargeBlock = size_t{31} << 20;

// Aligned to a page. Null if there is no memory.
void* take_large_block(size_t size);
void give_back_large_block(void* block, size_t size);
void free_idle_large_blocks();

}  // namespace tenon
