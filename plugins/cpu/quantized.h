// What the kernels for quantised ops share: the values of codes, tiles and their last stage.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>

#include "plugins/cpu/kernels.h"
#include "plugins/cpu/quantized_tiles.h"
#include "plugins/cpu/rounding.h"

namespace tenon::cpu {

void add_integer_product_kernels(Registrar& registrar);
void add_block_matmul_kernel(Registrar& registrar);

// The threads that are worth starting to pack that many bytes.
int packing_threads(const Call& call, int64_t bytes);

// Declines other activations. A loop does those faster, together with what follows them.
Activation clamp_of(const Call& call);

// The value of each code of a type of at most 16 bits; null for a wider type.
const float* values_of_codes(TenonDType dtype);
// Element `index` of an array of codes of 2, 4, 8 or 16 bits.
inline uint32_t code_at(const void* codes, int64_t index, int bits) {
  if (bits == 16) return static_cast<const uint16_t*>(codes)[index];
  return static_cast<const uint8_t*>(codes)[index * bits / 8] >> (index * bits % 8) &
         ((1 << bits) - 1);
}

struct TilePlace {
  int64_t group;
  int64_t row;
  int64_t rows;
  int64_t panel;
  int64_t columns;
  bool has_new_rows;  // the thread's last tile had others
};

// Several products of one size, cut into tiles. They are the batches of a matmul, or the groups of
// a convolution.
class Tiling {
 public:
  // `depth` is the number of terms in a sum.
  Tiling(const Call& call, int64_t groups, int64_t rows, int64_t depth, int64_t columns,
         int64_t most_rows);

  int threads() const { return threads_; }
  int64_t tile_rows() const { return tile_rows_; }

  // Each thread goes along the panels of some rows before it takes the next rows.
  void for_each(const std::function<void(int thread, const TilePlace& tile)>& body) const;

 private:
  int64_t groups_;
  int64_t rows_;
  int64_t columns_;
  int64_t tile_rows_;
  int threads_;
};

// The values of a tile's columns, from one for each channel or one for all. The rest are 0.
template <typename To, typename From>
std::array<To, kTileColumns> for_columns(const Operand& operand, int64_t channel, int64_t columns) {
  std::array<To, kTileColumns> result{};
  if (!operand) return result;
  const From* values = operand.data<From>();
  if (operand.rank() == 0) {
    std::fill_n(result.begin(), columns, *values);
  } else if (columns == kTileColumns) {
    std::copy_n(values + channel, kTileColumns, result.begin());  // without a call
  } else {
    std::copy_n(values + channel, columns, result.begin());
  }
  return result;
}

// Where one run's tiles end: its bias, residual and output.
class Destination {
 public:
  Destination(const TileRoutines& routines, const Call& call);

  // Completes `stage`, and runs it. The tile starts in that row and channel of the output.
  void finish(const TilePlace& tile, int64_t row, int64_t channel, LastStage stage,
              const void* sums) const;

 private:
  const TileRoutines* routines_;
  Operand bias_;
  const float* residual_;
  char* output_;
  TenonDType dtype_;
  int64_t width_;  // of an element, in bytes
  int64_t stride_;
};

}  // namespace tenon::cpu
