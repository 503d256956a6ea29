// The filter is taken as a polynomial, and evaluated at ±a, ±b and infinity. The usual 0, ±1 and 2
// lose twice as much to rounding.
#include "plugins/cpu/products/winograd_transforms.h"

#include <array>

#include "plugins/cpu/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/products/winograd_transforms.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "plugins/cpu/products/finish_vectors.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

constexpr float kA = 0.375F;
constexpr float kB = 1.375F;
constexpr float kA2 = kA * kA;
constexpr float kB2 = kB * kB;

using Line = std::array<Vector, kTileSide>;

// x * factor + y
HWY_INLINE Vector scaled(Vector x, float factor, Vector y) { return hn::MulAdd(x, all(factor), y); }

// The coefficients are those of the polynomials that vanish at all the points but one.
HWY_INLINE Line spread_input(const Line& d) {
  const Vector even_a = scaled(d[0], -kB2, d[2]);
  const Vector odd_a = scaled(d[1], -kB2, d[3]);
  const Vector even_b = scaled(d[0], -kA2, d[2]);
  const Vector odd_b = scaled(d[1], -kA2, d[3]);
  return {scaled(even_a, kA, odd_a), scaled(even_a, -kA, odd_a), scaled(even_b, kB, odd_b),
          scaled(even_b, -kB, odd_b), scaled(d[0], kA2 * kB2, scaled(d[2], -kA2 - kB2, d[4]))};
}

HWY_INLINE Line evaluate(Vector g0, Vector g1, Vector g2) {
  const Vector even_a = scaled(g2, kA2, g0);
  const Vector even_b = scaled(g2, kB2, g0);
  return {scaled(g1, kA, even_a), scaled(g1, -kA, even_a), scaled(g1, kB, even_b),
          scaled(g1, -kB, even_b), g2};
}

// Each point is divided by the value there of its polynomial.
HWY_INLINE std::array<Vector, kTileOutputs> gather_output(const Line& m) {
  constexpr float kAtA = 1 / (2 * kA * (kA2 - kB2));
  constexpr float kAtB = 1 / (2 * kB * (kB2 - kA2));
  const Vector gap_a = hn::Sub(m[0], m[1]);
  const Vector gap_b = hn::Sub(m[2], m[3]);
  return {scaled(gap_a, kAtA, hn::Mul(gap_b, all(kAtB))),
          scaled(hn::Add(m[0], m[1]), kA * kAtA, hn::Mul(hn::Add(m[2], m[3]), all(kB * kAtB))),
          scaled(gap_a, kA2 * kAtA, scaled(gap_b, kB2 * kAtB, m[4]))};
}

HWY_INLINE void store_row(const Line& row, float* to, int64_t stride) {
  TENON_UNROLLED(i, kTileSide) store(row[i], to + i * stride);
}

void transform_input(const ImageWindows& windows, const float* input, TileCorner corner,
                     float* points, int64_t stride) {
  const int64_t top = windows.y.start(corner.y);
  const int64_t left = windows.x.start(corner.x);
  const int64_t channels = windows.channels;
  std::array<const float*, kTilePoints> pixels;  // null in the padding
  for (int64_t i = 0; i < kTilePoints; ++i) {
    const int64_t y = top + i / kTileSide;
    const int64_t x = left + i % kTileSide;
    const bool is_inside = y >= 0 && y < windows.y.inputs && x >= 0 && x < windows.x.inputs;
    pixels[i] = is_inside ? input + windows.offset(corner.image, y, x) : nullptr;
  }
  for (int64_t c = 0; c < channels; c += kLanes) {
    std::array<Line, kTileSide> rows;
    for (int x = 0; x < kTileSide; ++x) {
      Line column;
      TENON_UNROLLED(y, kTileSide) {
        const float* pixel = pixels[y * kTileSide + x];
        column[y] = pixel != nullptr ? load(pixel + c) : all(0);
      }
      column = spread_input(column);
      TENON_UNROLLED(y, kTileSide) rows[y][x] = column[y];
    }
    for (int y = 0; y < kTileSide; ++y)
      store_row(spread_input(rows[y]), points + y * kTileSide * stride + c, stride);
  }
}

void transform_weights(const float* filters, int64_t tap_stride, int64_t count, int64_t row,
                       float* points, int64_t stride) {
  if (row == kTileSide - 1) {
    const float* taps = filters + 6 * tap_stride;
    for (int64_t i = 0; i < count; i += kLanes) {
      const float* g = taps + i;
      store_row(evaluate(load(g), load(g + tap_stride), load(g + 2 * tap_stride)), points + i,
                stride);
    }
    return;
  }
  const float at = std::array{kA, -kA, kB, -kB}[row];
  for (int64_t i = 0; i < count; i += kLanes) {
    const auto column = [&](int x) HWY_ATTR {
      const float* g = filters + x * tap_stride + i;
      return scaled(scaled(load(g + 6 * tap_stride), at, load(g + 3 * tap_stride)), at, load(g));
    };
    store_row(evaluate(column(0), column(1), column(2)), points + i, stride);
  }
}

void transform_output(const ImageWindows& windows, const float* points, int64_t stride,
                      int64_t count, TileCorner corner, const Finish& wanted, int64_t channels) {
  const Finish how = wanted;
  const int64_t high = std::min(kTileOutputs, windows.y.outputs - corner.y);
  const int64_t wide = std::min(kTileOutputs, windows.x.outputs - corner.x);
  const int64_t row_stride = windows.x.outputs * channels;
  const int64_t first =
      (corner.image * windows.y.outputs + corner.y) * row_stride + corner.x * channels;
  for (int64_t c = 0; c < count; c += kLanes) {
    std::array<Line, kTileOutputs> rows;
    for (int x = 0; x < kTileSide; ++x) {
      Line column;
      TENON_UNROLLED(y, kTileSide) column[y] = load(points + (y * kTileSide + x) * stride + c);
      const auto outputs = gather_output(column);
      TENON_UNROLLED(y, kTileOutputs) rows[y][x] = outputs[y];
    }
    for (int64_t y = 0; y < high; ++y) {
      const auto outputs = gather_output(rows[y]);
      TENON_UNROLLED(x, kTileOutputs) {
        Sums<1, 1> sum(0);
        sum.rows[0][0] = outputs[x];
        if (x < wide) sum.finish(how, c, first + y * row_stride + x * channels + c, 0);
      }
    }
  }
}

}  // namespace

WinogradTransforms transforms() { return {transform_input, transform_weights, transform_output}; }

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

WinogradTransforms WinogradTransforms::of(InstructionSet set) {
  return TENON_BUILD_FOR(set, transforms)();
}

}  // namespace tenon::cpu
#endif
