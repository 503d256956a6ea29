// The inner loops of BlockMatMul: rows of floats times one panel of weights that stay quantised.
#pragma once

#include <cstdint>

#include "plugins/cpu/instruction_set.h"

namespace tenon::cpu {

// A word holds successive codes of a column, lowest bits first, and each block starts a new word.
struct BlockPanel {
  const uint32_t* words;  // [blocks, words_per_block, 16]
  const float* scales;    // [blocks, 16]
  const float* zeros;     // [blocks, 16]
  int64_t zero_stride;    // from one block to the next: 16, or 0 if they share a row
  const float* values;    // by code; null if the codes are unsigned integers
  int bits;
  int64_t block;
  int64_t words_per_block;
};

// `x` is [rows, depth], and `tile` is [rows, 16].
using MultiplyBlocks = void (*)(const float* x, int64_t rows, int64_t depth,
                                const BlockPanel& panel, float* tile);

MultiplyBlocks block_routine(InstructionSet set);

}  // namespace tenon::cpu
