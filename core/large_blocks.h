// Host memory that comes straight from the system, in huge pages where it has them.
#pragma once

#include <cstddef>

#include "core/host_memory.h"

namespace tenon {

// From this size on, malloc would map a piece afresh each time. Touching fresh pages can take
// longer than the kernel that fills them, so a few such blocks are kept when they are freed.
inline constexpr size_t kLargeBlock = size_t{31} << 20;

// Aligned to a page. Null if there is no memory.
void* take_large_block(size_t size);
void give_back_large_block(void* block, size_t size);
void free_idle_large_blocks();

// As `allocate_host`, for weights and arenas. Only whole huge pages are used, so it takes no more
// memory than its size, and freeing it gives that back to the system at once.
Block allocate_pages(size_t size);

// Gives the system the whole pages within memory whose contents are no longer needed.
void discard_pages(void* address, size_t size);

}  // namespace tenon
