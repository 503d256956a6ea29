// Constant weights, cut into panels of a few vectors of columns. Each panel is dense, so a product
// reads it from front to back. One packing serves every shape and algorithm.
#pragma once

#include <algorithm>
#include <cstdint>

#include "plugins/cpu/products/tile.h"
#include "plugins/cpu/rounding.h"
#include "plugins/cpu/weight_memory.h"

namespace tenon::cpu {

// How the host holds the weights.
struct PlainWeights {
  int64_t depth() const { return taps * channels; }

  int64_t columns;
  int64_t channels;  // that one column meets
  int64_t taps = 1;
  int64_t groups = 1;  // of columns, each with channels of its own
  // [columns, channels, taps], as a convolution's filters are; otherwise [channels, columns].
  bool columns_first;
};

struct Panel {
  int64_t group;
  int64_t first_column;
  int64_t columns;
  int64_t width;   // the columns, rounded up to whole vectors with zeros
  float* weights;  // [taps, channels, width]
};

class Panels {
 public:
  // Packs for the instruction set that is chosen now.
  Panels(const PlainWeights& plain, const float* values, int threads);

  // Writes the values that it was made from.
  void restore(float* values) const;

  const PlainWeights& plain() const { return plain_; }
  InstructionSet instruction_set() const { return set_; }
  const TileKernel& kernel() const { return kernel_; }

  int64_t size() const { return plain_.groups * in_group_; }
  Panel operator[](int64_t index) const {
    const int64_t group = index / in_group_;
    const int64_t first = index % in_group_ * width_;
    const int64_t columns = std::min(width_, group_columns_ - first);
    const int64_t before = group * round_up(group_columns_, kernel_.lanes) + first;
    return {group, group * group_columns_ + first, columns, round_up(columns, kernel_.lanes),
            memory_.data<float>() + before * plain_.depth()};
  }

 private:
  PlainWeights plain_;
  InstructionSet set_;
  TileKernel kernel_;
  int64_t group_columns_;
  int64_t width_;  // of all but the last of a group
  int64_t in_group_;
  WeightMemory memory_;
};

}  // namespace tenon::cpu
