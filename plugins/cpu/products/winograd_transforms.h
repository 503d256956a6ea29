// The transforms of Winograd's F(3x3, 3x3), on vectors of channels. A tile is 5x5 pixels of the
// input, which give 3x3 of the output; in between it is 5x5 points.
#pragma once

#include <cstdint>

#include "plugins/cpu/instruction_set.h"
#include "plugins/cpu/products/finish.h"
#include "plugins/cpu/products/image_windows.h"

namespace tenon::cpu {

inline constexpr int64_t kTileOutputs = 3;  // along a side
inline constexpr int64_t kTileSide = 5;
inline constexpr int64_t kTilePoints = kTileSide * kTileSide;
// Channel counts must be multiples of this, which is the widest vector.
inline constexpr int64_t kWinogradChannelStep = 16;

// The first output of a tile.
struct TileCorner {
  int64_t image;
  int64_t y;
  int64_t x;
};

// In each, a point's values are `stride` floats after those of the point before.
struct WinogradTransforms {
  static WinogradTransforms of(InstructionSet set);

  void (*input)(const ImageWindows& windows, const float* input, TileCorner corner, float* points,
                int64_t stride);
  // One row of the points of `count` filters, whose taps are `tap_stride` floats apart.
  void (*weights)(const float* filters, int64_t tap_stride, int64_t count, int64_t row,
                  float* points, int64_t stride);
  // `count` channels, of an output that has `channels`.
  void (*output)(const ImageWindows& windows, const float* points, int64_t stride, int64_t count,
                 TileCorner corner, const Finish& finish, int64_t channels);
};

}  // namespace tenon::cpu
