#include "plugins/cpu/quantized_block_tiles.h"

#include <algorithm>
#include <array>

#include "plugins/cpu/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/quantized_block_tiles.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "plugins/cpu/quantized_vectors.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

constexpr int kRegisterColumns = kVectors * kLanes;

// The products with block-quantised weights, for one form of code.
template <int kBits, bool kHasValues>
class Blocks {
 public:
  static void multiply(const float* x, int64_t rows, int64_t depth, const BlockPanel& panel,
                       float* tile);

 private:
  static constexpr int kPerWord = 32 / kBits;

  static HWY_INLINE Vector centred(const BlockPanel& panel, const uint32_t* words, int position,
                                   Vector zero) {
    const IntVector word = load(reinterpret_cast<const int32_t*>(words));
    const IntVector code =
        hn::And(hn::ShiftRightSame(word, kBits * position), hn::Set(Ints(), (1 << kBits) - 1));
    if constexpr (kHasValues) return hn::Sub(hn::GatherIndex(Floats(), panel.values, code), zero);
    return hn::Sub(hn::ConvertTo(Floats(), code), zero);
  }

  static HWY_INLINE Vector zero_at(const BlockPanel& panel, int64_t block, int64_t column) {
    return load(panel.zeros + block * panel.zero_stride + column);
  }

  // The codes go from memory to the sums, and a scale is applied once to each block's.
  static void multiply_row(const float* x, int64_t depth, const BlockPanel& panel, int64_t column,
                           float* out) {
    std::array<Vector, kVectors> totals;
    totals.fill(hn::Zero(Floats()));
    for (int64_t block = 0, k = 0; k < depth; ++block, k += panel.block) {
      const int64_t place = block * kTileColumns + column;
      std::array<Vector, kVectors> zeros;
#pragma GCC unroll 2
      for (int i = 0; i < kVectors; ++i) zeros[i] = zero_at(panel, block, column + i * kLanes);
      const uint32_t* words = panel.words + block * panel.words_per_block * kTileColumns + column;
      // Odd and even codes have their own sums, so that fewer steps wait for the one before.
      std::array<Vector, 2 * kVectors> sums;
      sums.fill(hn::Zero(Floats()));
      const auto add_word = [&](const float* factors) HWY_ATTR {
#pragma GCC unroll 32
        for (int i = 0; i < kVectors * kPerWord; ++i) {
          const Vector weights =
              centred(panel, words + i % kVectors * kLanes, i / kVectors, zeros[i % kVectors]);
          Vector& sum = sums[i % (2 * kVectors)];
          sum = hn::MulAdd(all(factors[i / kVectors]), weights, sum);
        }
      };
      const int64_t end = k + std::min(panel.block, depth - k);
      std::array<float, kPerWord> tail;
      for (int64_t i = k; i < end; i += kPerWord, words += kTileColumns) {
        const float* factors = x + i;
        if (HWY_UNLIKELY(end - i < kPerWord)) {
          for (int j = 0; j < kPerWord; ++j) tail[j] = i + j < end ? x[i + j] : 0;
          factors = tail.data();
        }
        add_word(factors);
      }
#pragma GCC unroll 2
      for (int i = 0; i < kVectors; ++i) {
        totals[i] = hn::MulAdd(hn::Add(sums[i], sums[i + kVectors]),
                               load(panel.scales + place + i * kLanes), totals[i]);
      }
    }
    for (int i = 0; i < kVectors; ++i) store(totals[i], out + column + i * kLanes);
  }

  // Writes [kPerWord, 16] weights.
  static HWY_INLINE void decode(const BlockPanel& panel, int64_t block, const uint32_t* words,
                                float* out) {
    for (int64_t column = 0; column < kTileColumns; column += kLanes) {
      const Vector scale = load(panel.scales + block * kTileColumns + column);
      const Vector zero = zero_at(panel, block, column);
#pragma GCC unroll 16
      for (int i = 0; i < kPerWord; ++i) {
        store(hn::Mul(centred(panel, words + column, i, zero), scale),
              out + i * kTileColumns + column);
      }
    }
  }
};

// tile += x * weights, over `count` elements of the depth
template <int kRows>
HWY_NOINLINE void add_float_rows(const float* x, int64_t stride, const float* weights,
                                 int64_t count, float* tile) {
  const auto place = [&](int i) {
    return tile + i / kVectors * kTileColumns + i % kVectors * kLanes;
  };
  std::array<Vector, kRows * kVectors> sums;
#pragma GCC unroll 16
  for (int i = 0; i < kRows * kVectors; ++i) sums[i] = load(place(i));
#pragma GCC unroll 2
  for (int64_t k = 0; k < count; ++k, weights += kTileColumns) {
#pragma GCC unroll 16
    for (int i = 0; i < kRows * kVectors; ++i) {
      sums[i] = hn::MulAdd(all(x[i / kVectors * stride + k]), load(weights + i % kVectors * kLanes),
                           sums[i]);
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < kRows * kVectors; ++i) store(sums[i], place(i));
}

void add_floats(const float* x, int64_t rows, int64_t stride, const float* weights, int64_t count,
                float* tile) {
  in_even_groups<kMostRows>(rows, [&](int64_t row, auto size) {
    for (int64_t column = 0; column < kTileColumns; column += kRegisterColumns) {
      add_float_rows<size>(x + row * stride, stride, weights + column, count,
                           tile + row * kTileColumns + column);
    }
  });
}

template <int kBits, bool kHasValues>
void Blocks<kBits, kHasValues>::multiply(const float* x, int64_t rows, int64_t depth,
                                         const BlockPanel& panel, float* tile) {
  // Past this, decoding the weights once costs less than decoding them for each row.
  constexpr int64_t kMostDirectRows = 3;
  if (rows <= kMostDirectRows) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < kTileColumns; column += kRegisterColumns)
        multiply_row(x + row * depth, depth, panel, column, tile + row * kTileColumns);
    }
    return;
  }
  // As many weights are floats at a time as the first-level cache has room for.
  constexpr int64_t kDecoded = 256;
  alignas(64) std::array<float, (kDecoded + kPerWord) * kTileColumns> weights;
  std::fill_n(tile, rows * kTileColumns, 0.0F);
  int64_t count = 0;
  for (int64_t block = 0, k = 0; k < depth; ++block) {
    const uint32_t* words = panel.words + block * panel.words_per_block * kTileColumns;
    for (const int64_t end = k + std::min(panel.block, depth - k); k < end; words += kTileColumns) {
      decode(panel, block, words, weights.data() + count * kTileColumns);
      const int64_t step = std::min<int64_t>(kPerWord, end - k);
      count += step;
      k += step;
      if (count < kDecoded && k < depth) continue;
      add_floats(x + k - count, rows, depth, weights.data(), count, tile);
      count = 0;
    }
  }
}

void multiply_blocks(const float* x, int64_t rows, int64_t depth, const BlockPanel& panel,
                     float* tile) {
  auto* multiply = Blocks<16, false>::multiply;
  if (panel.bits == 2) multiply = Blocks<2, false>::multiply;
  if (panel.bits == 4) multiply = Blocks<4, false>::multiply;
  if (panel.bits == 8) multiply = Blocks<8, false>::multiply;
  if (panel.values != nullptr)
    multiply = panel.bits == 4 ? Blocks<4, true>::multiply : Blocks<8, true>::multiply;
  multiply(x, rows, depth, panel, tile);
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

MultiplyBlocks block_routine(InstructionSet set) { return TENON_BUILD_FOR(set, multiply_blocks); }

}  // namespace tenon::cpu
#endif
