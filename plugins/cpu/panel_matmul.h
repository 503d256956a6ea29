// Few rows times weights that are packed in panels of 8 columns, as oneDNN packs them for AVX2.
//
// With few rows the time goes on fetching the weights, which this overlaps with the arithmetic. It
// also needs no code generated for each number of rows, which would cost more than several runs.
#pragma once

#include <cstdint>

namespace tenon::cpu {

inline constexpr int64_t kPanelWidth = 8;
// The kernel takes two panels at a time.
inline constexpr int64_t kPanelMatMulStep = 2 * kPanelWidth;

// output = input * weights + bias + residual
struct PanelMatMul {
  const float* input;     // [rows, depth]
  const float* weights;   // [columns / 8, depth rounded up to 8, 8]
  const float* bias;      // may be null
  const float* residual;  // may be null, or the output itself
  float* output;          // [rows, columns]
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

// Computes the columns from `begin` up to `end`, which are multiples of kPanelMatMulStep.
using PanelKernel = void (*)(const PanelMatMul& job, int64_t begin, int64_t end);

// Null on a processor without AVX2.
PanelKernel find_panel_kernel();

}  // namespace tenon::cpu
