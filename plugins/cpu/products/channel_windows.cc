#include "plugins/cpu/products/channel_windows.h"

#include <array>
#include <atomic>
#include <span>

#include "plugins/cpu/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/products/channel_windows.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "plugins/cpu/products/finish_vectors.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

// Neighbouring outputs whose windows have the same taps in the image. Offsets are in floats.
struct Pixels {
  const float* input;    // the first such tap of the first
  const float* weights;  // likewise
  int64_t high;
  int64_t wide;
  int64_t input_row;  // from one tap to the next
  int64_t input_column;
  int64_t weight_row;
  int64_t channels;
  int64_t input_pixel;  // from one window to the next
  Finish finish;
};

// `last` is how many channels the last vector has.
template <int kPixels, int kVectors, bool kIsMax>
HWY_INLINE void convolve_channels(const Pixels& p, int64_t channel, int64_t last) {
  const auto count = [&](int j) { return j + 1 < kVectors ? kLanes : last; };
  TENON_UNROLLED(i, kPixels) {
    TENON_UNROLLED(j, kVectors) {
      if (j * kLanes % 16 == 0)
        claim(p.finish.output + (kPixels + i) * p.channels + channel + j * kLanes);
    }
  }
  Sums<kPixels, kVectors> sums(kIsMax ? -INFINITY : 0);
  for (int64_t y = 0; y < p.high; ++y) {
    const float* input = p.input + y * p.input_row + channel;
    int64_t tap = y * p.weight_row + channel;
    for (int64_t x = 0; x < p.wide; ++x, input += p.input_column, tap += p.channels) {
      TENON_UNROLLED(j, kVectors) {
        const Vector weight = kIsMax ? all(0) : load(p.weights + tap + j * kLanes, count(j));
        TENON_UNROLLED(i, kPixels) {
          const Vector value = load(input + i * p.input_pixel + j * kLanes, count(j));
          Vector& sum = sums.rows[i][j];
          sum = kIsMax ? hn::Max(value, sum) : hn::MulAdd(value, weight, sum);
        }
      }
    }
  }
  // What follows is read only now, since the loops have no register to spare.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  sums.finish(p.finish, channel, channel, p.channels, last);
}

template <int kPixels, bool kIsMax = false>
void convolve_pixels(const Pixels& p) {
  constexpr int kVectors = kPixels > 2 ? 2 : 4;
  int64_t channel = 0;
  for (; channel + kVectors * kLanes <= p.channels; channel += kVectors * kLanes)
    convolve_channels<kPixels, kVectors, kIsMax>(p, channel, kLanes);
  for (; channel < p.channels; channel += kLanes)
    convolve_channels<kPixels, 1, kIsMax>(p, channel, p.channels - channel);
}

}  // namespace

void convolve_row(const ImageWindows& w, const ChannelRow& row) {
  using Kernel = void (*)(const Pixels&);
  static constexpr std::array kSums = {convolve_pixels<1>, convolve_pixels<2>, convolve_pixels<3>,
                                       convolve_pixels<4>, convolve_pixels<5>, convolve_pixels<6>};
  static constexpr std::array kMaxima = {convolve_pixels<1, true>, convolve_pixels<2, true>};
  const bool is_max = row.weights == nullptr;
  const auto kernels = is_max ? std::span<const Kernel>(kMaxima) : kSums;
  const WindowAxis::Taps rows = w.y.inside(row.y);
  const int64_t top = w.y.start(row.y) + rows.begin * w.y.dilation;
  for (int64_t x = row.begin, count = 1; x < row.end; x += count) {
    const WindowAxis::Taps columns = w.x.inside(x);
    count = w.x.is_inside(x) ? std::min(std::ssize(kernels), row.end - x) : 1;
    while (count > 1 && !w.x.is_inside(x + count - 1)) --count;
    const bool is_empty = rows.begin == rows.end || columns.begin == columns.end;
    const int64_t left = w.x.start(x) + columns.begin * w.x.dilation;
    kernels[count - 1](
        {.input = row.input + (is_empty ? 0 : w.offset(row.image, top, left)),
         .weights = row.weights +
                    (is_empty || is_max ? 0 : (rows.begin * w.x.taps + columns.begin) * w.channels),
         .high = is_empty ? 0 : rows.end - rows.begin,
         .wide = columns.end - columns.begin,
         .input_row = w.offset(0, w.y.dilation, 0),
         .input_column = w.x.dilation * w.channels,
         .weight_row = w.x.taps * w.channels,
         .channels = w.channels,
         .input_pixel = w.x.stride * w.channels,
         .finish = row.finish.from(0, x * w.channels)});
  }
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

ChannelKernel find_channel_kernel(InstructionSet set) { return TENON_BUILD_FOR(set, convolve_row); }

}  // namespace tenon::cpu
#endif
