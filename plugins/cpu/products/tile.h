// The inner loop of the products by constant weights: rows times one panel of packed weights.
#pragma once

#include <cstdint>

#include "plugins/cpu/instruction_set.h"
#include "plugins/cpu/products/finish.h"

namespace tenon::cpu {

struct Tile {
  const float* input;  // [rows, depth]
  int64_t input_stride;
  const float* weights;  // [depth, columns rounded up to whole vectors]
  int64_t rows;
  int64_t depth;
  int64_t columns;
  Finish finish;
  int64_t output_stride;
  // What to fetch from memory meanwhile: at most as many floats as `weights` has.
  const float* ahead = nullptr;
  int64_t ahead_size = 0;
  // Where the next tile's output is from this one's, so that it can be fetched too; or 0.
  int64_t next_place = 0;
};

struct TileKernel {
  // The rows whose sums are in registers together.
  static constexpr int64_t kRows = 6;

  static TileKernel of(InstructionSet set);

  int64_t lanes;
  int64_t most_vectors;  // in a row of a panel
  void (*multiply)(const Tile& tile);
};

}  // namespace tenon::cpu
