// A convolution's input as a matrix, with a row for each window. Only a few rows exist at a time.
#pragma once

#include <cstdint>

#include "plugins/cpu/instruction_set.h"
#include "plugins/cpu/products/image_windows.h"
#include "plugins/cpu/rows.h"

namespace tenon::cpu {

// Whether the input is that matrix already.
bool is_pointwise(const ImageWindows& windows);

// The floats that a copied row takes. The cache line to spare takes what a copy writes past its
// end, and keeps the rows from competing for the same places in the cache.
inline int64_t window_row_stride(int64_t depth) { return round_up(depth, 16) + 16; }

// `count` rows from `first` on, each [taps, channels], where `input` is at the first of a group's
// `channels`. They are copied to `room` unless they lie evenly in the input.
using WindowRows = Rows<const float> (*)(const ImageWindows& windows, const float* input,
                                         int64_t channels, int64_t first, int64_t count,
                                         float* room);
WindowRows find_window_rows(InstructionSet set);

}  // namespace tenon::cpu
