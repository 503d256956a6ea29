// The inner loops of the quantised products. Each works on a tile: some rows by one panel of
// columns, held densely in 32-bit sums until its last stage writes the output.
#pragma once

#include <cstdint>

#include "plugins/cpu/activation.h"

namespace tenon::cpu {

inline constexpr int64_t kTileColumns = 16;
// The rows that the registers of AVX2 hold at once.
inline constexpr int64_t kRegisterRows = 6;
inline constexpr int64_t kMostTileRows = 192;

// Codes less their zero point. In 16 bits a pair of products cannot saturate, as it can in the
// instruction that multiplies bytes.
struct CentredRows {
  const int16_t* values;
  int64_t count;
  int64_t stride;
};

// Unsigned codes as they are.
struct ByteRows {
  const uint8_t* values;
  int64_t count;
  int64_t stride;
  int zero;
};

// One panel for the instruction that multiplies bytes. A step is [16, 4]: four successive weights
// of each column. Where that instruction saturates, what would do so is left to extra steps.
struct FoursPanel {
  const int8_t* weights;
  int64_t steps;
  const int32_t* column_sums;  // may be null with VNNI
  const int8_t* extra_weights;
  const int64_t* extra_steps;  // the step whose inputs each extra one reads
  int64_t extras;
  bool is_doubled;  // the products of an even step and the next fit in 16 bits together
};

// output = quantize(activation(sums * scales + bias + residual)). The arrays for columns are full.
struct LastStage {
  int64_t rows;
  bool has_integer_sums;
  // If not null, each sum first loses its row's sum times its column's zero point.
  const int32_t* row_sums;
  const int32_t* zeros;
  const float* scales;  // for integer sums
  const float* bias;
  const float* residual;  // may be null, or the output itself
  Activation activation;  // a clamp
  void* output;
  int64_t stride;    // of the residual and the output, in elements
  TenonDType dtype;  // int32 takes the sums as they are; int8 and uint8 are quantised
  float result_scale;
  int result_zero;
};

struct TileRoutines {
  const char* instruction_set;
  // Then `multiply_fours` is exact for any weights, and `multiply_pairs` is not worth using.
  bool has_vnni;
  void (*centre)(const void* codes, bool is_signed, int zero, int64_t count, int16_t* out);
  void (*sum_rows)(const CentredRows& rows, int64_t depth, int32_t* sums);
  // `panel` is [pairs, 16, 2]: two successive weights of each column.
  void (*multiply_pairs)(const CentredRows& rows, const int8_t* panel, int64_t pairs,
                         int32_t* tile);
  // The same for bytes: both take the zero point off.
  void (*sum_byte_rows)(const ByteRows& rows, int64_t depth, int32_t* sums);
  void (*multiply_fours)(const ByteRows& rows, const FoursPanel& panel, int32_t* tile);
  // Each column has its own input. A row has `taps` runs of channels, `channels` apart, and `panel`
  // is [taps, 16].
  void (*multiply_channels)(const CentredRows& rows, int64_t channels, const int8_t* panel,
                            const int32_t* zeros, int64_t taps, int32_t* tile);
  void (*finish)(const void* tile, const LastStage& stage);
};

// For the chosen instruction set. AVX-512 without VNNI gets those of AVX2.
const TileRoutines& tile_routines();

}  // namespace tenon::cpu
