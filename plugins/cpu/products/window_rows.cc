#include "plugins/cpu/products/window_rows.h"

#include "plugins/cpu/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/products/window_rows.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "plugins/cpu/products/finish_vectors.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

// Runs are often a few floats long, too short for a call to memcpy. It may write up to a vector
// past their end.
HWY_INLINE void copy_run(const float* from, int64_t count, float* to) {
  for (int64_t i = 0; i < count; i += kLanes) store(load(from + i, count - i), to + i);
}

bool taps_adjoin(const ImageWindows& w, int64_t channels) {
  return w.x.dilation == 1 && channels == w.channels;
}

HWY_INLINE void copy_window(const ImageWindows& w, const float* input, int64_t channels,
                            int64_t image, int64_t y, int64_t x, float* to) {
  const WindowAxis::Taps rows = w.y.inside(y);
  const WindowAxis::Taps columns = w.x.inside(x);
  const int64_t wide = columns.end - columns.begin;
  if (rows.end - rows.begin < w.y.taps || wide < w.x.taps)
    std::fill_n(to, w.y.taps * w.x.taps * channels, 0.0F);
  if (wide == 0) return;
  const int64_t step = taps_adjoin(w, channels) ? wide : 1;
  for (int64_t i = rows.begin; i < rows.end; ++i) {
    for (int64_t j = columns.begin; j < columns.end; j += step) {
      // What passes the end is zeros, and whatever belongs there is written later.
      copy_run(
          input + w.offset(image, w.y.start(y) + i * w.y.dilation, w.x.start(x) + j * w.x.dilation),
          step * channels, to + (i * w.x.taps + j) * channels);
    }
  }
}

}  // namespace

Rows<const float> window_rows(const ImageWindows& windows, const float* input, int64_t channels,
                              int64_t first, int64_t count, float* room) {
  const ImageWindows w = windows;
  int64_t x = first % w.x.outputs;
  int64_t y = first / w.x.outputs % w.y.outputs;
  int64_t image = first / w.x.outputs / w.y.outputs;
  const bool is_one_run = w.y.taps == 1 && (w.x.taps == 1 || taps_adjoin(w, channels));
  if (is_one_run && x + count <= w.x.outputs && w.y.is_inside(y) && w.x.is_inside(x) &&
      w.x.is_inside(x + count - 1)) {
    return {input + w.offset(image, w.y.start(y), w.x.start(x)), w.x.stride * w.channels};
  }
  const int64_t stride = window_row_stride(w.y.taps * w.x.taps * channels);
  for (int64_t row = 0; row < count; ++row) {
    copy_window(w, input, channels, image, y, x, room + row * stride);
    if (++x < w.x.outputs) continue;
    x = 0;
    if (++y < w.y.outputs) continue;
    y = 0;
    ++image;
  }
  return {room, stride};
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

bool is_pointwise(const ImageWindows& windows) {
  const auto is_kept = [](const WindowAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.inputs == axis.outputs;
  };
  return is_kept(windows.y) && is_kept(windows.x);
}

WindowRows find_window_rows(InstructionSet set) { return TENON_BUILD_FOR(set, window_rows); }

}  // namespace tenon::cpu
#endif
