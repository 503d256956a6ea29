// Built without contraction, so that the last stage rounds as the ops that it stands for would.
#include "plugins/cpu/quantized_tiles.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "plugins/cpu/instruction_set.h"

// This leaves AVX-512, AVX2 and the portable baseline. Better targets have lower bits.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/quantized_tiles.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, kTileColumns>;
using Ints = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;
using IntVector = hn::Vec<Ints>;

constexpr int kLanes = hn::MaxLanes(Floats());
// The part of a tile that the registers hold at once.
constexpr int kVectors = kLanes == kTileColumns ? 1 : 2;
constexpr int kRegisterColumns = kVectors * kLanes;
constexpr int kMostRows = kVectors == 1 ? 8 : kRegisterRows;

// Calls `body(first, size)` for groups of at most `kMost` rows, with the size as a constant. The
// groups are even, since a last one of few rows would wait for its own sums.
template <int kMost, typename Body>
HWY_INLINE void in_row_groups(int64_t rows, const Body& body, int64_t first = 0) {
  for (; rows - first > ((rows - first + kMost - 1) / kMost) * (kMost - 1); first += kMost)
    body(first, std::integral_constant<int, kMost>());
  if constexpr (kMost > 1) in_row_groups<kMost - 1>(rows, body, first);
}

HWY_INLINE Vector all(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector load(const float* values) { return hn::LoadU(Floats(), values); }
HWY_INLINE IntVector load(const int32_t* values) { return hn::LoadU(Ints(), values); }
HWY_INLINE void store(Vector vector, float* values) { hn::StoreU(vector, Floats(), values); }
HWY_INLINE void store(IntVector vector, int32_t* values) { hn::StoreU(vector, Ints(), values); }

template <typename Tag, typename T>
HWY_INLINE hn::Vec<Tag> load_widened(Tag tag, const T* values) {
  return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<T, Tag>(), values));
}

template <typename T>
HWY_INLINE void centre_codes(const T* codes, int zero, int64_t count, int16_t* out) {
  const hn::CappedTag<int16_t, 16> shorts;
  const auto step = static_cast<int64_t>(hn::Lanes(shorts));
  if (count < step) {
    for (int64_t i = 0; i < count; ++i) out[i] = static_cast<int16_t>(codes[i] - zero);
    return;
  }
  const auto zeros = hn::Set(shorts, static_cast<int16_t>(zero));
  for (int64_t i = 0; i + step < count; i += step)
    hn::StoreU(hn::Sub(load_widened(shorts, codes + i), zeros), shorts, out + i);
  const int64_t last = count - step;
  hn::StoreU(hn::Sub(load_widened(shorts, codes + last), zeros), shorts, out + last);
}

void centre(const void* codes, bool is_signed, int zero, int64_t count, int16_t* out) {
  if (is_signed) return centre_codes(static_cast<const int8_t*>(codes), zero, count, out);
  centre_codes(static_cast<const uint8_t*>(codes), zero, count, out);
}

template <typename Rows>
HWY_INLINE void sum_each_row(const Rows& rows, int64_t depth, uint32_t first, int32_t* sums) {
  for (int64_t row = 0; row < rows.count; ++row) {
    const auto* values = rows.values + row * rows.stride;
    IntVector lanes = hn::Zero(Ints());
    int64_t k = 0;
    for (; k + kLanes <= depth; k += kLanes)
      lanes = hn::Add(lanes, load_widened(Ints(), values + k));
    uint32_t sum = first + hn::GetLane(hn::SumOfLanes(Ints(), lanes));
    for (; k < depth; ++k) sum += values[k];
    sums[row] = static_cast<int32_t>(sum);
  }
}

void sum_rows(const CentredRows& rows, int64_t depth, int32_t* sums) {
  sum_each_row(rows, depth, 0, sums);
}

void sum_byte_rows(const ByteRows& rows, int64_t depth, int32_t* sums) {
  sum_each_row(rows, depth, static_cast<uint32_t>(-rows.zero * depth), sums);
}

[[maybe_unused]] HWY_INLINE IntVector all_words(const void* word) {
  int32_t value = 0;
  std::memcpy(&value, word, sizeof value);
  return hn::Set(Ints(), value);
}

#if HWY_TARGET == HWY_AVX2
using Shorts = hn::Repartition<int16_t, Ints>;

// In assembly, because GCC spills the sums or copies them at each step.
HWY_INLINE void add_pair_products(hn::Vec<Shorts> x, hn::Vec<Shorts> weights, IntVector& sum) {
  IntVector products;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
      : "+x"(sum.raw), "=x"(products.raw)
      : "x"(x.raw), "x"(weights.raw));
}

template <int kRows>
HWY_NOINLINE void multiply_pair_rows(const int16_t* rows, int64_t stride, const int8_t* panel,
                                     int64_t pairs, int32_t* tile) {
  std::array<IntVector, kRows> left;
  std::array<IntVector, kRows> right;
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) left[i] = right[i] = hn::Zero(Ints());
#pragma GCC unroll 2
  for (int64_t k = 0; k < pairs; ++k, panel += 2 * kTileColumns) {
    const auto left_weights = load_widened(Shorts(), panel);
    const auto right_weights = load_widened(Shorts(), panel + kTileColumns);
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      const auto x = hn::BitCast(Shorts(), all_words(rows + i * stride + 2 * k));
      add_pair_products(x, left_weights, left[i]);
      add_pair_products(x, right_weights, right[i]);
    }
  }
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) {
    store(left[i], tile + i * kTileColumns);
    store(right[i], tile + i * kTileColumns + kLanes);
  }
}

void multiply_pairs(const CentredRows& rows, const int8_t* panel, int64_t pairs, int32_t* tile) {
  in_row_groups<kMostRows>(rows.count, [&](int64_t row, auto count) {
    multiply_pair_rows<count>(rows.values + row * rows.stride, rows.stride, panel, pairs,
                              tile + row * kTileColumns);
  });
}
#else
void multiply_pairs(const CentredRows& rows, const int8_t* panel, int64_t pairs, int32_t* tile) {
  for (int64_t row = 0; row < rows.count; ++row) {
    std::array<uint32_t, kTileColumns> sums{};
    for (int64_t k = 0; k < pairs; ++k) {
      const int16_t* x = rows.values + row * rows.stride + 2 * k;
      const int8_t* weights = panel + 2 * k * kTileColumns;
      for (int64_t i = 0; i < kTileColumns; ++i)
        sums[i] += x[0] * weights[2 * i] + x[1] * weights[2 * i + 1];
    }
    std::ranges::copy(sums, tile + row * kTileColumns);
  }
}
#endif

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
HWY_INLINE void add_four_products(IntVector x, IntVector weights, IntVector& sum) {
#if HWY_TARGET == HWY_AVX3
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(x.raw), "v"(weights.raw));
#else
  IntVector products;
  asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
      : "+x"(sum.raw), "=&x"(products.raw)
      : "x"(x.raw), "x"(weights.raw), "x"(hn::Set(Shorts(), 1).raw));
#endif
}

// Each sum starts as `first` says for its column. Each step prefetches `pace` bytes from `ahead`.
template <int kRows>
HWY_NOINLINE void multiply_four_rows(const uint8_t* rows, int64_t stride, const int32_t* first,
                                     const FoursPanel& panel, const int8_t* ahead, int64_t pace,
                                     int32_t* tile) {
  std::array<IntVector, kRows * kVectors> sums;
#pragma GCC unroll 16
  for (int i = 0; i < kRows * kVectors; ++i) sums[i] = load(first + i % kVectors * kLanes);
  const auto add_step = [&](const int8_t* step, int64_t k) HWY_ATTR __attribute__((always_inline)) {
    std::array<IntVector, kVectors> weights;
#pragma GCC unroll 2
    for (int i = 0; i < kVectors; ++i)
      weights[i] = load(reinterpret_cast<const int32_t*>(step) + i * kLanes);
#pragma GCC unroll 16
    for (int i = 0; i < kRows * kVectors; ++i)
      add_four_products(all_words(rows + i / kVectors * stride + 4 * k), weights[i % kVectors],
                        sums[i]);
  };
  for (int64_t k = 0; k < panel.steps; ++k, ahead += pace) {
    __builtin_prefetch(ahead, 0, 2);
    add_step(panel.weights + 4 * kTileColumns * k, k);
  }
  for (int64_t k = 0; HWY_TARGET == HWY_AVX2 && k < panel.extras; ++k)
    add_step(panel.extra_weights + 4 * kTileColumns * k, panel.extra_steps[k]);
#pragma GCC unroll 16
  for (int i = 0; i < kRows * kVectors; ++i) store(sums[i], tile + i * kLanes);
}

void multiply_fours(const ByteRows& rows, const FoursPanel& panel, int32_t* tile) {
  std::array<int32_t, kTileColumns> first;
  for (int column = 0; column < kTileColumns; column += kLanes) {
    IntVector sums = panel.column_sums ? load(panel.column_sums + column) : hn::Zero(Ints());
    const auto* weights = reinterpret_cast<const int32_t*>(panel.weights) + column;
    for (int64_t k = 0; panel.column_sums == nullptr && k < panel.steps; ++k)
      add_four_products(hn::Set(Ints(), 0x01010101), load(weights + k * kTileColumns), sums);
    store(hn::Mul(sums, hn::Set(Ints(), -rows.zero)), first.data() + column);
  }
  // The next panel is fetched evenly while all the rows use this one.
  const int8_t* ahead = panel.weights + 4 * kTileColumns * panel.steps;
  // AVX2 needs two more registers, for the products and for the ones that add them.
  constexpr int kRows = kVectors == 1 ? kMostRows : 5;
  const int64_t groups = (rows.count + kRows - 1) / kRows;
  const int64_t pace = (4 * kTileColumns + groups - 1) / groups;
  in_row_groups<kRows>(rows.count, [&](int64_t row, auto count) {
    multiply_four_rows<count>(rows.values + row * rows.stride, rows.stride, first.data(), panel,
                              ahead, pace, tile + row * kTileColumns);
    ahead += pace * panel.steps;
  });
}
#else
void multiply_fours(const ByteRows& rows, const FoursPanel& panel, int32_t* tile) {
  for (int64_t row = 0; row < rows.count; ++row) {
    std::array<uint32_t, kTileColumns> sums{};
    const auto add_step = [&](const int8_t* step, int64_t k) {
      const uint8_t* x = rows.values + row * rows.stride + 4 * k;
      for (int64_t i = 0; i < 4 * kTileColumns; ++i)
        sums[i / 4] += (x[i % 4] - rows.zero) * step[i];
    };
    for (int64_t k = 0; k < panel.steps; ++k) add_step(panel.weights + 4 * kTileColumns * k, k);
    for (int64_t k = 0; k < panel.extras; ++k)
      add_step(panel.extra_weights + 4 * kTileColumns * k, panel.extra_steps[k]);
    std::ranges::copy(sums, tile + row * kTileColumns);
  }
}
#endif

void multiply_channels(const CentredRows& rows, int64_t channels, const int8_t* panel,
                       const int32_t* zeros, int64_t taps, int32_t* tile) {
  std::fill_n(tile, rows.count * kTileColumns, 0);
  for (int64_t column = 0; column < kTileColumns; column += kLanes) {
    // Three taps at a time, which is a row of the usual window.
    for (int64_t tap = 0; tap < taps; tap += 3) {
      std::array<IntVector, 3> weights;
      std::array<const int16_t*, 3> x{};
      for (int i = 0; i < 3; ++i) {
        const int64_t own = std::min(tap + i, taps - 1);
        const IntVector codes = load_widened(Ints(), panel + own * kTileColumns + column);
        weights[i] = tap + i < taps ? hn::Sub(codes, load(zeros + column)) : hn::Zero(Ints());
        x[i] = rows.values + own * channels + column;
      }
      for (int64_t row = 0; row < rows.count; ++row) {
        int32_t* place = tile + row * kTileColumns + column;
        IntVector sum = load(place);
#pragma GCC unroll 3
        for (int i = 0; i < 3; ++i)
          sum = hn::Add(sum, hn::Mul(load_widened(Ints(), x[i] + row * rows.stride), weights[i]));
        store(sum, place);
      }
    }
  }
}

// The products with block-quantised weights, for one form of code.
template <int kBits, bool kHasValues, bool kHasZeros>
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
        hn::ShiftRight<32 - kBits>(hn::ShiftLeftSame(word, 32 - kBits * (position + 1)));
    Vector value = hn::ConvertTo(Floats(), code);
    if constexpr (kHasValues) {
      value =
          hn::GatherIndex(Floats(), panel.values, hn::And(code, hn::Set(Ints(), (1 << kBits) - 1)));
    }
    return kHasZeros ? hn::Sub(value, zero) : value;
  }

  static HWY_INLINE Vector zero_at(const BlockPanel& panel, int64_t place) {
    return kHasZeros ? load(panel.zeros + place) : hn::Zero(Floats());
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
      for (int i = 0; i < kVectors; ++i) zeros[i] = zero_at(panel, place + i * kLanes);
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
      const Vector zero = zero_at(panel, block * kTileColumns + column);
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
  in_row_groups<kMostRows>(rows, [&](int64_t row, auto size) {
    for (int64_t column = 0; column < kTileColumns; column += kRegisterColumns) {
      add_float_rows<size>(x + row * stride, stride, weights + column, count,
                           tile + row * kTileColumns + column);
    }
  });
}

template <int kBits, bool kHasValues, bool kHasZeros>
void Blocks<kBits, kHasValues, kHasZeros>::multiply(const float* x, int64_t rows, int64_t depth,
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

template <int kBits>
auto* for_integers(const BlockPanel& panel) {
  return panel.zeros != nullptr ? Blocks<kBits, false, true>::multiply
                                : Blocks<kBits, false, false>::multiply;
}

void multiply_blocks(const float* x, int64_t rows, int64_t depth, const BlockPanel& panel,
                     float* tile) {
  auto* multiply = for_integers<16>(panel);
  if (panel.bits == 2) multiply = for_integers<2>(panel);
  if (panel.bits == 4) multiply = for_integers<4>(panel);
  if (panel.bits == 8) multiply = for_integers<8>(panel);
  if (panel.values != nullptr)
    multiply = panel.bits == 4 ? Blocks<4, true, true>::multiply : Blocks<8, true, true>::multiply;
  multiply(x, rows, depth, panel, tile);
}

// NaN stays.
HWY_INLINE Vector clamped(Vector y, float low, float high) {
  y = hn::IfThenElse(hn::Lt(y, all(low)), all(low), y);
  return hn::IfThenElse(hn::Gt(y, all(high)), all(high), y);
}

// NaN gives the code 0, as a cast does.
template <typename T>
HWY_INLINE void store_quantized(Vector y, float scale, int zero, T* out) {
  // Adding it rounds a small number to an integer, and leaves that in the lowest bits.
  constexpr float kRounder = 0x1.8p23F;
  Vector steps = hn::Div(y, all(scale));
  steps = hn::IfThenElse(hn::Eq(steps, steps), steps, all(-zero));
  steps = hn::Max(steps, all(std::numeric_limits<T>::min() - zero));
  steps = hn::Min(steps, all(std::numeric_limits<T>::max() - zero));
  const IntVector codes = hn::Sub(hn::BitCast(Ints(), hn::Add(steps, all(kRounder))),
                                  hn::Set(Ints(), std::bit_cast<int32_t>(kRounder) - zero));
  const hn::Rebind<T, Floats> bytes;
#if HWY_TARGET == HWY_AVX3
  // One instruction, where Highway's demotion takes four. The form without a mask draws a warning.
  hn::StoreU(hn::Vec128<T>{_mm512_maskz_cvtepi32_epi8(0xffff, codes.raw)}, bytes, out);
#else
  hn::StoreU(hn::DemoteTo(bytes, codes), bytes, out);
#endif
}

// The stage is a copy, so that no store can be taken to change it.
template <typename T>
void finish_as(const void* tile, const LastStage stage) {
  for (int64_t column = 0; column < kTileColumns; column += kLanes) {
    const Vector bias = load(stage.bias + column);
    const Vector scales = stage.has_integer_sums ? load(stage.scales + column) : all(1);
    const IntVector zeros = stage.row_sums ? load(stage.zeros + column) : hn::Zero(Ints());
    for (int64_t row = 0; row < stage.rows; ++row) {
      T* const out = static_cast<T*>(stage.output) + row * stage.stride + column;
      IntVector sums = load(static_cast<const int32_t*>(tile) + row * kTileColumns + column);
      if (stage.row_sums != nullptr)
        sums = hn::Sub(sums, hn::Mul(hn::Set(Ints(), stage.row_sums[row]), zeros));
      if constexpr (std::is_same_v<T, int32_t>) {
        store(sums, out);
      } else {
        Vector y = stage.has_integer_sums ? hn::Mul(hn::ConvertTo(Floats(), sums), scales)
                                          : hn::BitCast(Floats(), sums);
        y = hn::Add(y, bias);
        if (stage.residual != nullptr)
          y = hn::Add(y, load(stage.residual + row * stage.stride + column));
        if (stage.activation.kind != Activation::kNone)
          y = clamped(y, stage.activation.low, stage.activation.high);
        if constexpr (std::is_same_v<T, float>) {
          store(y, out);
        } else {
          store_quantized(y, stage.result_scale, stage.result_zero, out);
        }
      }
    }
  }
}

void finish(const void* tile, const LastStage& stage) {
  if (stage.dtype == TENON_DT_FLOAT) return finish_as<float>(tile, stage);
  if (stage.dtype == TENON_DT_INT8) return finish_as<int8_t>(tile, stage);
  if (stage.dtype == TENON_DT_UINT8) return finish_as<uint8_t>(tile, stage);
  finish_as<int32_t>(tile, stage);
}

}  // namespace

const TileRoutines* routines_of_target() {
  constexpr bool kHasVnni = HWY_TARGET == HWY_AVX3;
  constexpr const char* kWithout = HWY_TARGET == HWY_AVX2 ? "AVX2" : "portable";
  static const TileRoutines routines = {kHasVnni ? "AVX512 VNNI" : kWithout,
                                        kHasVnni,
                                        centre,
                                        sum_rows,
                                        multiply_pairs,
                                        sum_byte_rows,
                                        multiply_fours,
                                        multiply_channels,
                                        multiply_blocks,
                                        finish};
  return &routines;
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

const TileRoutines& tile_routines() {
#if (HWY_TARGETS & HWY_AVX3) && (HWY_TARGETS & HWY_AVX2)
  const InstructionSet set = chosen_instruction_set();
  if (set == InstructionSet::kAvx512 && __builtin_cpu_supports("avx512vnni"))
    return *N_AVX3::routines_of_target();
  if (set != InstructionSet::kPortable) return *N_AVX2::routines_of_target();
#endif
  return *HWY_STATIC_DISPATCH(routines_of_target)();
}

}  // namespace tenon::cpu
#endif
