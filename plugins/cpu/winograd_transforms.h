// The two ends of Winograd's F(2x2, 3x3), on images with their channels last. A tile is 4x4 pixels
// of the input, which give 2x2 of the output; between the ends it is 16 vectors of channels.
#pragma once

#include <array>
#include <cstdint>

namespace tenon::cpu {

inline constexpr int kTilePoints = 16;
// Channel counts must be multiples of this, which is the widest vector.
inline constexpr int kWinogradChannelStep = 16;

// `pixels` are the tile's, row by row. Point i goes to `points + i * stride`.
void transform_input_tile(const std::array<const float*, kTilePoints>& pixels, int64_t channels,
                          float* points, int64_t stride);

struct OutputTile {
  // Row by row; null past the image's edge. A residual may be the very same memory as its pixel.
  std::array<float*, 4> pixels;
  std::array<const float*, 4> residuals;  // null if there is none
  const float* bias;                      // likewise
  // The activation.
  float low;
  float high;
};

void transform_output_tile(const float* points, int64_t stride, int64_t channels,
                           const OutputTile& tile);

}  // namespace tenon::cpu
