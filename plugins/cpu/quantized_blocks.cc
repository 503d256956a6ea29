// BlockMatMul: floats times weights that stay quantised, and are decoded in the cache.
#include <algorithm>
#include <cstring>
#include <vector>

#include "plugins/cpu/quantized.h"
#include "tenon/plugin/scalar.h"

namespace tenon::cpu {
namespace {

constexpr int kScale = 4;
constexpr int kZero = 5;

bool is_readable(TenonDType dtype) {
  return dtype == TENON_DT_FLOAT || plugin::bit_width(dtype) <= 16;
}

// The elements of a constant, as floats.
class FloatReader {
 public:
  explicit FloatReader(const Operand& operand)
      : data_(operand.constant()),
        values_(values_of_codes(operand.dtype())),
        bits_(plugin::bit_width(operand.dtype())),
        step_(operand.rank() == 0 ? 0 : 1) {}

  float operator[](int64_t index) const {
    return values_ == nullptr ? static_cast<const float*>(data_)[index * step_]
                              : values_[code_at(data_, index * step_, bits_)];
  }

 private:
  const void* data_;
  const float* values_;
  int bits_;
  int64_t step_;
};

class BlockMatMul {
 public:
  static void accept(const Call& call) {
    for (const int index : {1, kScale, kZero}) {
      if (!call.input(index).is_constant()) plugin::decline("the weights are not constant");
      if (!is_readable(call.input(index).dtype())) plugin::decline_type(call.input(index).dtype());
    }
    (void)clamp_of(call);
  }

  explicit BlockMatMul(const Call& call)
      : is_transposed_(call.flag("transpose_b")),
        columns_(call.input(kScale).dim(is_transposed_ ? 0 : 1)),
        blocks_(call.input(kScale).dim(is_transposed_ ? 1 : 0)),
        block_(call.integer("block")) {
    const Operand weights = call.input(1);
    const auto packed_bits = static_cast<int>(call.integer("packed_bits"));
    bits_ = packed_bits != 0 ? packed_bits : plugin::bit_width(weights.dtype());
    // Integers are held signed. Code 1 is 1 in those alone, and the last code shows their sign.
    const float* values = values_of_codes(weights.dtype());
    if (values[1] != 1) values_ = values;
    const bool is_unsigned = values_ == nullptr && values[(1 << bits_) - 1] > 0;
    const uint32_t offset = is_unsigned ? 1 << (bits_ - 1) : 0;
    pack_codes(weights, offset);
    scales_ = in_panels(call.input(kScale), 0);
    zeros_ = in_panels(call.input(kZero), static_cast<float>(offset));
    if (values_ == nullptr && std::ranges::all_of(zeros_, [](float zero) { return zero == 0; }))
      zeros_ = AlignedVector<float>();
  }

  static uint64_t copied_inputs() { return 1 << 1 | 1 << kScale | 1 << kZero; }

  Launch bind(const Call& call) const {
    const Operand x = call.input(0);
    const int64_t depth = x.dim(-1);
    const Tiling tiling(call, 1, plugin::product(x.dims().first(x.rank() - 1)), depth, columns_,
                        kMostTileRows);
    const TileRoutines* routines = &tile_routines();
    const LastStage stage = {.activation = clamp_of(call)};
    const auto run = [=, this](const Call& step) {
      const auto multiply = [&](int /*thread*/, const Tile& tile) {
        alignas(64) std::array<float, kMostTileRows * kTileColumns> sums;
        routines->multiply_blocks(step.input(0).data<float>() + tile.row * depth, tile.rows, depth,
                                  panel(tile.panel), sums.data());
        const int64_t column = tile.panel * kTileColumns;
        finish_tile(*routines, step, tile, tile.row * columns_ + column, column, stage,
                    sums.data());
      };
      tiling.for_each(std::ref(multiply));
    };
    return {.run = run,
            .algorithm = std::to_string(bits_) + "-bit weights, " + routines->instruction_set};
  }

 private:
  int64_t panels() const { return ceil_div(columns_, kTileColumns); }

  // Where a column's first value is, among panels of `length` values a column.
  static int64_t start_of(int64_t column, int64_t length) {
    return column / kTileColumns * length * kTileColumns + column % kTileColumns;
  }

  void pack_codes(const Operand& weights, uint32_t offset) {
    const int per_word = 32 / bits_;
    const int64_t pitch = weights.dim(1) * plugin::bit_width(weights.dtype()) / bits_;
    const int64_t depth = is_transposed_ ? pitch : weights.dim(0);
    const int64_t step = is_transposed_ ? 1 : pitch;
    const auto* codes = weights.constant<uint8_t>();
    const uint32_t signs = offset * (UINT32_MAX / ((1 << bits_) - 1));
    words_per_block_ = ceil_div(std::min(block_, depth), per_word);
    words_.resize(panels() * blocks_ * words_per_block_ * kTileColumns);
    for (int64_t column = 0; column < columns_; ++column) {
      for (int64_t block = 0; block < blocks_; ++block) {
        const int64_t length = std::min(block_, depth - block * block_);
        uint32_t* out = words_.data() + start_of(column, blocks_ * words_per_block_) +
                        block * words_per_block_ * kTileColumns;
        for (int64_t k = 0; k < length; k += per_word, out += kTileColumns) {
          const int64_t first = column * (is_transposed_ ? pitch : 1) + (block * block_ + k) * step;
          const int64_t count = std::min<int64_t>(per_word, length - k);
          uint32_t word = 0;
          if (step == 1 && count == per_word && first * bits_ % 8 == 0) {
            std::memcpy(&word, codes + first * bits_ / 8, sizeof word);
          } else {
            for (int64_t i = 0; i < count; ++i)
              word |= code_at(codes, first + i * step, bits_) << (i * bits_);
          }
          *out = word ^ signs;
        }
      }
    }
  }

  AlignedVector<float> in_panels(const Operand& operand, float offset) const {
    const FloatReader values(operand);
    AlignedVector<float> result(panels() * blocks_ * kTileColumns);
    for (int64_t column = 0; column < columns_; ++column) {
      for (int64_t block = 0; block < blocks_; ++block) {
        result[start_of(column, blocks_) + block * kTileColumns] =
            values[is_transposed_ ? column * blocks_ + block : block * columns_ + column] - offset;
      }
    }
    return result;
  }

  BlockPanel panel(int64_t index) const {
    const int64_t start = index * blocks_ * kTileColumns;
    return {.words = words_.data() + start * words_per_block_,
            .scales = scales_.data() + start,
            .zeros = zeros_.empty() ? nullptr : zeros_.data() + start,
            .values = values_,
            .bits = bits_,
            .block = block_,
            .words_per_block = words_per_block_};
  }

  bool is_transposed_;
  int64_t columns_;
  int64_t blocks_;
  int64_t block_;
  int bits_ = 0;
  int64_t words_per_block_ = 0;
  const float* values_ = nullptr;
  AlignedVector<uint32_t> words_;
  AlignedVector<float> scales_;
  AlignedVector<float> zeros_;
};

}  // namespace

void add_block_matmul_kernel(Registrar& registrar) {
  registrar.add_kernel<BlockMatMul>({.op = "BlockMatMul",
                                     .name = "block_matmul",
                                     .flags = TENON_KERNEL_EMPTY_INPUTS,
                                     .overwritable_inputs = 1 << kProductResidual});
}

}  // namespace tenon::cpu
