// Windows over each channel by itself, for part of one row of the output: a depthwise convolution,
// or a max pool.
#pragma once

#include <cstdint>

#include "plugins/cpu/instruction_set.h"
#include "plugins/cpu/products/finish.h"
#include "plugins/cpu/products/image_windows.h"

namespace tenon::cpu {

struct ChannelRow {
  const float* input;
  const float* weights;  // [taps, channels]; null for the maximum
  int64_t image;
  int64_t y;
  int64_t begin;  // the pixels of the row
  int64_t end;
  Finish finish;  // from the row's first pixel on
};

using ChannelKernel = void (*)(const ImageWindows& windows, const ChannelRow& row);
ChannelKernel find_channel_kernel(InstructionSet set);

}  // namespace tenon::cpu
