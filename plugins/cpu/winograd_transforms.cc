#include "plugins/cpu/winograd_transforms.h"

#include "plugins/cpu/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/winograd_transforms.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, kWinogradChannelStep>;
using Vector = hn::Vec<Floats>;

HWY_INLINE Vector load(const float* values) { return hn::LoadU(Floats(), values); }

// Stores one row of a transformed tile, given that row after the transform down the columns.
HWY_INLINE void store_row(Vector a, Vector b, Vector c, Vector d, float* out, int64_t stride) {
  hn::StoreU(hn::Sub(a, c), Floats(), out);
  hn::StoreU(hn::Add(b, c), Floats(), out + stride);
  hn::StoreU(hn::Sub(c, b), Floats(), out + 2 * stride);
  hn::StoreU(hn::Sub(b, d), Floats(), out + 3 * stride);
}

HWY_INLINE void store_pixel(Vector value, const OutputTile& tile, int pixel, int64_t channel) {
  if (tile.pixels[pixel] == nullptr) return;
  if (tile.bias != nullptr) value = hn::Add(value, load(tile.bias + channel));
  if (tile.residuals[pixel] != nullptr)
    value = hn::Add(value, load(tile.residuals[pixel] + channel));
  // Comparisons rather than Min and Max, so that NaN stays.
  const Vector low = hn::Set(Floats(), tile.low);
  const Vector high = hn::Set(Floats(), tile.high);
  value = hn::IfThenElse(hn::Lt(value, low), low, value);
  hn::StoreU(hn::IfThenElse(hn::Gt(value, high), high, value), Floats(),
             tile.pixels[pixel] + channel);
}

}  // namespace

// B' d B, where the rows of B' take d0 - d2, d1 + d2, d2 - d1 and d1 - d3. One row at a time keeps
// few streams of memory open, which matters because channel counts are often powers of two.
void input_tile(const std::array<const float*, kTilePoints>& pixels, int64_t channels,
                float* points, int64_t stride) {
  constexpr std::array kFirst = {0, 1, 2, 1};
  constexpr std::array kSecond = {2, 2, 1, 3};
  const auto step = static_cast<int64_t>(hn::Lanes(Floats()));
  for (int row = 0; row < 4; ++row) {
    const Vector sign = hn::Set(Floats(), row == 1 ? 1 : -1);
    const float* const* first = &pixels[4 * kFirst[row]];
    const float* const* second = &pixels[4 * kSecond[row]];
    for (int64_t c = 0; c < channels; c += step) {
      const auto column = [&](int i) HWY_ATTR {
        return hn::MulAdd(load(second[i] + c), sign, load(first[i] + c));
      };
      store_row(column(0), column(1), column(2), column(3), points + 4 * row * stride + c, stride);
    }
  }
}

// A' m A, where the rows of A' take m0 + m1 + m2 and m1 - m2 - m3.
void output_tile(const float* points, int64_t stride, int64_t channels, const OutputTile& tile) {
  const auto step = static_cast<int64_t>(hn::Lanes(Floats()));
  for (int row = 0; row < 2; ++row) {
    const Vector sign = hn::Set(Floats(), row == 0 ? 1 : -1);
    for (int64_t c = 0; c < channels; c += step) {
      const auto column = [&](int i) HWY_ATTR {
        const float* top = points + (4 * row + i) * stride + c;
        return hn::MulAdd(hn::Add(load(top + 4 * stride), load(top + 8 * stride)), sign, load(top));
      };
      const Vector second = column(1);
      const Vector third = column(2);
      store_pixel(hn::Add(hn::Add(column(0), second), third), tile, 2 * row, c);
      store_pixel(hn::Sub(hn::Sub(second, third), column(3)), tile, 2 * row + 1, c);
    }
  }
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(input_tile);
HWY_EXPORT(output_tile);

void transform_input_tile(const std::array<const float*, kTilePoints>& pixels, int64_t channels,
                          float* points, int64_t stride) {
  HWY_DYNAMIC_DISPATCH(input_tile)(pixels, channels, points, stride);
}

void transform_output_tile(const float* points, int64_t stride, int64_t channels,
                           const OutputTile& tile) {
  HWY_DYNAMIC_DISPATCH(output_tile)(points, stride, channels, tile);
}

}  // namespace tenon::cpu
#endif
