// Moves tiles of elements between tensors and a walker's registers, whatever their type.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tenon::cpu {

// Element (r, c) is at `data + (r * row_stride + c * column_stride) * width`.
struct TileView {
  std::byte* data;
  int64_t row_stride;
  int64_t column_stride;
};

// `width` is 1, 2, 4 or 8 bytes. A stride of zero in `from` repeats an element.
void copy_tile(int width, TileView from, TileView to, int64_t rows, int64_t columns);

// As `copy_tile`, with `offsets` (of int64) added to the positions in `from`.
void gather_tile(int width, TileView from, TileView offsets, TileView to, int64_t rows,
                 int64_t columns);

}  // namespace tenon::cpu
