// The geometry of windows over one or two axes, with channels last. A signal is an image of
// one row.
#pragma once

#include <algorithm>
#include <cstdint>

#include "plugins/cpu/kernels.h"
#include "plugins/cpu/rounding.h"

namespace tenon::cpu {

struct WindowAxis {
  struct Taps {
    int64_t begin;
    int64_t end;
  };

  // Where the window of an output starts. It may be in the padding.
  int64_t start(int64_t output) const { return output * stride - low; }

  // The taps of that window that are in the image.
  Taps inside(int64_t output) const {
    const int64_t first = start(output);
    if (first >= 0 && first + (taps - 1) * dilation < inputs) return {0, taps};
    const auto taps_before = [&](int64_t place) {
      return std::min(divide_up(std::max<int64_t>(place - first, 0), dilation), taps);
    };
    return {taps_before(0), taps_before(inputs)};
  }

  bool is_inside(int64_t output) const {
    return start(output) >= 0 && start(output) + (taps - 1) * dilation < inputs;
  }

  int64_t inputs = 1;
  int64_t outputs = 1;
  int64_t taps = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t low = 0;
};

struct ImageWindows {
  // Of a convolution or a pool, from `bind` on.
  explicit ImageWindows(const Call& call)
      : images(call.input(0).dim(0)), channels(call.input(0).dim(-1)) {
    const plugin::Dims window =
        call.input(1) ? call.input(1).dims().subspan(2) : call.integers("window");
    const auto axis = [&](int i) -> WindowAxis {
      return {call.input(0).dim(i + 1),    call.output().dim(i + 1),      window[i],
              call.integers("strides")[i], call.integers("dilations")[i], call.integers("low")[i]};
    };
    const int spatial = call.input(0).rank() - 2;
    if (spatial == 2) y = axis(0);
    x = axis(spatial - 1);
  }

  // The offset of an input pixel, in floats.
  int64_t offset(int64_t image, int64_t row, int64_t column) const {
    return ((image * y.inputs + row) * x.inputs + column) * channels;
  }

  int64_t images;
  int64_t channels;
  WindowAxis y;
  WindowAxis x;
};

}  // namespace tenon::cpu
