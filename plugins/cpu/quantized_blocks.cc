// BlockMatMul: floats times weights that stay quantised, and are decoded in the cache.
#include <algorithm>
#include <cstring>
#include <optional>

#include "plugins/cpu/quantized.h"
#include "plugins/cpu/quantized_digits.h"
#include "plugins/cpu/threads.h"
#include "plugins/cpu/weight_memory.h"
#include "tenon/plugin/elements.h"

namespace tenon::cpu {
namespace {

constexpr int kScale = 4;
constexpr int kZero = 5;

bool is_readable(TenonDType dtype) {
  return dtype == TENON_DT_FLOAT || plugin::bit_width(dtype) <= 16;
}

void set_code(uint8_t* codes, int64_t index, int bits, uint32_t word) {
  const uint32_t code = word & ((1 << bits) - 1);
  if (bits == 16) {
    std::memcpy(codes + 2 * index, &code, 2);
  } else {
    plugin::store_packed(codes, index, bits, static_cast<uint8_t>(code));
  }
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

// The codes, scales and zero points, in panels.
class BlockWeights {
 public:
  explicit BlockWeights(const Call& call)
      : is_transposed_(call.flag("transpose_b")),
        columns_(call.input(kScale).dim(is_transposed_ ? 0 : 1)),
        blocks_(call.input(kScale).dim(is_transposed_ ? 1 : 0)),
        block_(call.integer("block")),
        has_float_scales_(call.input(kScale).dtype() == TENON_DT_FLOAT) {
    const Operand weights = call.input(kWeights);
    const auto packed_bits = static_cast<int>(call.integer("packed_bits"));
    bits_ = packed_bits != 0 ? packed_bits : plugin::bit_width(weights.dtype());
    pitch_ = weights.dim(1) * plugin::bit_width(weights.dtype()) / bits_;
    depth_ = is_transposed_ ? pitch_ : weights.dim(0);
    size_ = weights.dim(0) * pitch_;
    words_per_block_ = divide_up(std::min(block_, depth_), 32 / bits_);
    // Integers are held unsigned. Code 1 is 1 in those alone, and the last code shows their sign.
    const float* values = values_of_codes(weights.dtype());
    if (values[1] != 1) values_ = values;
    const uint32_t offset =
        values_ == nullptr && values[(1 << bits_) - 1] < 0 ? 1 << (bits_ - 1) : 0;
    signs_ = offset * (UINT32_MAX / ((1 << bits_) - 1));

    const size_t bytes_of_scales = panels() * blocks_ * kTileColumns * sizeof(float);
    zero_stride_ = call.input(kZero).rank() == 0 ? 0 : kTileColumns;
    words_ = WeightMemory(bytes_of_scales * words_per_block_);
    scales_ = WeightMemory(bytes_of_scales);
    zeros_ = WeightMemory(zero_stride_ == 0 ? kTileColumns * sizeof(float) : bytes_of_scales);
    const FloatReader scales(call.input(kScale));
    const FloatReader zeros(call.input(kZero));
    const auto zero = [&](int64_t index) { return zeros[index] + static_cast<float>(offset); };
    if (zero_stride_ == 0) std::fill_n(zeros_.data<float>(), kTileColumns, zero(0));
    const auto pack = [&](int /*thread*/, int64_t begin, int64_t end) {
      for (int64_t panel = begin; panel < end; ++panel) {
        pack_codes(weights.constant<uint8_t>(), panel);
        pack_floats([&](int64_t index) { return scales[index]; }, panel, scales_.data<float>());
        if (zero_stride_ != 0) pack_floats(zero, panel, zeros_.data<float>());
      }
    };
    parallel_for(packing_threads(call, size_ * bits_ / 8), panels(), pack);
  }

  int64_t columns() const { return columns_; }

  BlockPanel panel(int64_t index) const {
    const int64_t start = index * blocks_ * kTileColumns;
    return {.words = words_.data<uint32_t>() + start * words_per_block_,
            .scales = scales_.data<float>() + start,
            .zeros = zeros_.data<float>() + index * blocks_ * zero_stride_,
            .zero_stride = zero_stride_,
            .values = values_,
            .bits = bits_,
            .block = block_,
            .words_per_block = words_per_block_};
  }

  // Codes past the last block are not kept.
  uint64_t restorable_inputs() const {
    return (divide_up(depth_, block_) <= blocks_ ? 1 << kWeights : 0) |
           (has_float_scales_ ? 1 << kScale : 0);
  }

  void restore_codes(uint8_t* codes) const {
    for (int64_t panel = 0; panel < panels(); ++panel) {
      visit_words(panel, [&](const uint32_t& word, int64_t first, int64_t count) {
        const uint32_t own = word ^ signs_;
        if (is_whole(first, count)) {
          std::memcpy(codes + first * bits_ / 8, &own, sizeof own);
          return;
        }
        for (int64_t i = 0; i < count; ++i)
          set_code(codes, first + i * term_step(), bits_, own >> (i * bits_));
      });
    }
    plugin::clear_padding(codes, size_, bits_);
  }

  void restore_scales(float* scales) const {
    for (int64_t panel = 0; panel < panels(); ++panel)
      visit_blocks(panel,
                   [&](int64_t to, int64_t from) { scales[to] = scales_.data<float>()[from]; });
  }

 private:
  int64_t panels() const { return divide_up(columns_, kTileColumns); }
  int64_t columns_of(int64_t panel) const {
    return std::min(kTileColumns, columns_ - panel * kTileColumns);
  }
  int64_t term_step() const { return is_transposed_ ? 1 : pitch_; }
  // Whether those codes lie in the operand as they do in a word.
  bool is_whole(int64_t first, int64_t count) const {
    return term_step() == 1 && count * bits_ == 32 && first * bits_ % 8 == 0;
  }

  // Calls `visit(word, index of its first code in the operand, number of codes)`.
  template <typename Visit>
  void visit_words(int64_t panel, const Visit& visit) const {
    const int64_t per_word = 32 / bits_;
    const int64_t columns = columns_of(panel);
    const int64_t column_step = is_transposed_ ? pitch_ : 1;
    for (int64_t block = 0; block < blocks_; ++block) {
      uint32_t* words =
          words_.data<uint32_t>() + (panel * blocks_ + block) * words_per_block_ * kTileColumns;
      const int64_t length = std::min(block_, depth_ - block * block_);
      for (int64_t k = 0; k < length; k += per_word, words += kTileColumns) {
        const int64_t first =
            panel * kTileColumns * column_step + (block * block_ + k) * term_step();
        for (int64_t i = 0; i < columns; ++i)
          visit(words[i], first + i * column_step, std::min(per_word, length - k));
      }
    }
  }

  // Calls `visit(index in the operand, index in the panels)` for each block of each column.
  template <typename Visit>
  void visit_blocks(int64_t panel, const Visit& visit) const {
    for (int64_t i = 0, column = panel * kTileColumns; i < columns_of(panel); ++i, ++column) {
      for (int64_t block = 0; block < blocks_; ++block) {
        visit(is_transposed_ ? column * blocks_ + block : block * columns_ + column,
              (panel * blocks_ + block) * kTileColumns + i);
      }
    }
  }

  void pack_codes(const uint8_t* codes, int64_t panel) const {
    const int64_t size = blocks_ * words_per_block_ * kTileColumns;
    std::fill_n(words_.data<uint32_t>() + panel * size, size, 0);
    visit_words(panel, [&](uint32_t& word, int64_t first, int64_t count) {
      uint32_t own = 0;
      if (is_whole(first, count)) {
        std::memcpy(&own, codes + first * bits_ / 8, sizeof own);
      } else {
        for (int64_t i = 0; i < count; ++i)
          own |= code_at(codes, first + i * term_step(), bits_) << (i * bits_);
      }
      word = own ^ signs_;
    });
  }

  template <typename Read>
  void pack_floats(const Read& read, int64_t panel, float* panels) const {
    std::fill_n(panels + panel * blocks_ * kTileColumns, blocks_ * kTileColumns, 0.0F);
    visit_blocks(panel, [&](int64_t from, int64_t to) { panels[to] = read(from); });
  }

  bool is_transposed_;
  int64_t columns_;
  int64_t blocks_;
  int64_t block_;
  bool has_float_scales_;
  int bits_ = 0;
  // These three count the operand's codes: in a row, in a column of the product, and in all.
  int64_t pitch_ = 0;
  int64_t depth_ = 0;
  int64_t size_ = 0;
  int64_t words_per_block_ = 0;
  int64_t zero_stride_ = 0;
  uint32_t signs_ = 0;  // the bits of a word that are flipped
  const float* values_ = nullptr;
  WeightMemory words_;
  WeightMemory scales_;
  WeightMemory zeros_;
};

// The work for one number of rows.
class BoundBlocks {
 public:
  BoundBlocks(const Call& call, const BlockWeights& weights)
      : weights_(&weights),
        depth_(call.input(0).dim(-1)),
        rows_(plugin::product(call.input(0).dims().first(call.input(0).rank() - 1))),
        tiling_(call, 1, rows_, depth_, weights.columns(), kMostTileRows),
        stage_{.activation = clamp_of(call)} {
    // With more rows, decoding the weights once for all of them costs less.
    if (rows_ <= kRegisterRows && DigitProduct::takes(weights.panel(0), set_))
      digits_.emplace(weights.panel(0), depth_);
  }

  std::string algorithm() const {
    return std::to_string(weights_->panel(0).bits) + "-bit weights, " +
           (digits_ ? "fixed point, AVX2" : name_of(set_));
  }

  size_t scratch_size() const { return digits_ ? tiling_.threads() * thread_bytes() : 0; }

  void operator()(const Call& call) const {
    const auto* const x = call.input(0).data<float>();
    const Destination destination(*routines_, call);
    char* const scratch = static_cast<char*>(call.scratch());
    const auto compute = [&](int thread, const TilePlace& tile) {
      alignas(64) std::array<float, kMostTileRows * kTileColumns> sums;
      if (digits_) {
        multiply_digits(x, tile, scratch + thread * thread_bytes(), sums.data());
      } else {
        multiply_(x + tile.row * depth_, tile.rows, depth_, weights_->panel(tile.panel),
                  sums.data());
      }
      destination.finish(tile, tile.row, tile.panel * kTileColumns, stage_, sums.data());
    };
    tiling_.for_each(std::ref(compute));
  }

 private:
  static constexpr int64_t kLine = 64;

  // A line that says which rows have been split, and then their runs.
  int64_t thread_bytes() const {
    return kLine + round_up(rows_ * digits_->runs() * int64_t{sizeof(DigitRun)}, kLine);
  }

  void multiply_digits(const float* x, const TilePlace& tile, char* scratch, float* sums) const {
    auto* const is_split = reinterpret_cast<bool*>(scratch);
    auto* runs = reinterpret_cast<DigitRun*>(scratch + kLine);
    const BlockPanel panel = weights_->panel(tile.panel);
    for (int64_t row = 0; row < rows_; ++row, x += depth_, runs += digits_->runs()) {
      if (tile.has_new_rows) is_split[row] = digits_->split(x, runs);
      if (is_split[row]) {
        digits_->multiply(runs, panel, sums + row * kTileColumns);
      } else {
        multiply_(x, 1, depth_, panel, sums + row * kTileColumns);
      }
    }
  }

  const BlockWeights* weights_;
  int64_t depth_;
  int64_t rows_;
  Tiling tiling_;
  LastStage stage_;
  InstructionSet set_ = chosen_instruction_set();
  MultiplyBlocks multiply_ = block_routine(set_);
  const TileRoutines* routines_ = &tile_routines();
  std::optional<DigitProduct> digits_;
};

class BlockMatMul {
 public:
  static void accept(const Call& call) {
    for (const int index : {kWeights, kScale, kZero}) {
      if (!call.input(index).is_constant()) plugin::decline("the weights are not constant");
      if (!is_readable(call.input(index).dtype())) plugin::decline_type(call.input(index).dtype());
    }
    (void)clamp_of(call);
  }

  explicit BlockMatMul(const Call& call) : weights_(call) {}

  static uint64_t copied_inputs() { return 1 << kWeights | 1 << kScale | 1 << kZero; }
  uint64_t restorable_inputs() const { return weights_.restorable_inputs(); }
  void restore(int input, void* values) const {
    if (input == kScale) return weights_.restore_scales(static_cast<float*>(values));
    weights_.restore_codes(static_cast<uint8_t*>(values));
  }

  Launch bind(const Call& call) const {
    const BoundBlocks product(call, weights_);
    return {
        .run = product, .scratch_size = product.scratch_size(), .algorithm = product.algorithm()};
  }

 private:
  BlockWeights weights_;
};

}  // namespace

void add_block_matmul_kernel(Registrar& registrar) {
  registrar.add_kernel<BlockMatMul>({.op = "BlockMatMul",
                                     .name = "block_matmul",
                                     .flags = TENON_KERNEL_EMPTY_INPUTS,
                                     .overwritable_inputs = 1 << kResidual});
}

}  // namespace tenon::cpu
