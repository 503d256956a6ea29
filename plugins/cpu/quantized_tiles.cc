// Built without contraction, so that the last stage rounds as the ops that it stands for would.
#include "plugins/cpu/quantized_tiles.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "plugins/cpu/highway_targets.h"
#include "plugins/cpu/quantized_amx.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/quantized_tiles.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include "plugins/cpu/quantized_vectors.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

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
  in_even_groups<kMostRows>(rows.count, [&](int64_t row, auto count) {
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

#if HWY_TARGET == HWY_AVX2
// Five instructions for two steps rather than six, where the products of both fit in 16 bits.
HWY_INLINE void add_eight_products(IntVector x, IntVector weights, IntVector next_x,
                                   IntVector next_weights, IntVector& sum) {
  IntVector products;
  IntVector next;
  asm("vpmaddubsw %4, %3, %1\n\tvpmaddubsw %6, %5, %2\n\tvpaddw %2, %1, %1\n\t"
      "vpmaddwd %7, %1, %1\n\tvpaddd %1, %0, %0"
      : "+x"(sum.raw), "=&x"(products.raw), "=&x"(next.raw)
      : "x"(x.raw), "x"(weights.raw), "x"(next_x.raw), "x"(next_weights.raw),
        "x"(hn::Set(Shorts(), 1).raw));
}
#endif

// Each sum starts as `first` says for its column. Each step prefetches `pace` bytes from `ahead`.
template <int kRows, bool kIsDoubled>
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
  int64_t k = 0;
#if HWY_TARGET == HWY_AVX2
  if constexpr (kIsDoubled) {
    // The loop is near the limit on instructions in a cycle, so it keeps no count.
    k = panel.steps & ~int64_t{1};
    const auto* step = reinterpret_cast<const int32_t*>(panel.weights);
    for (const uint8_t *x = rows, *end = rows + 4 * k; x != end; x += 8, step += 2 * kTileColumns) {
      __builtin_prefetch(ahead, 0, 2);
      ahead += 2 * pace;
      const std::array weights = {load(step), load(step + kLanes), load(step + 2 * kLanes),
                                  load(step + 3 * kLanes)};
#pragma GCC unroll 16
      for (int i = 0; i < kRows * kVectors; ++i) {
        const uint8_t* const own = x + i / kVectors * stride;
        add_eight_products(all_words(own), weights[i % kVectors], all_words(own + 4),
                           weights[kVectors + i % kVectors], sums[i]);
      }
    }
  }
#endif
  for (; k < panel.steps; ++k, ahead += pace) {
    __builtin_prefetch(ahead, 0, 2);
    add_step(panel.weights + 4 * kTileColumns * k, k);
  }
  for (int64_t i = 0; HWY_TARGET == HWY_AVX2 && i < panel.extras; ++i)
    add_step(panel.extra_weights + 4 * kTileColumns * i, panel.extra_steps[i]);
#pragma GCC unroll 16
  for (int i = 0; i < kRows * kVectors; ++i) store(sums[i], tile + i * kLanes);
}

template <int kRows, bool kIsDoubled>
void multiply_in_groups(const ByteRows& rows, const int32_t* first, const FoursPanel& panel,
                        int32_t* tile) {
  // The next panel is fetched evenly while all the rows use this one.
  const int8_t* ahead = panel.weights + 4 * kTileColumns * panel.steps;
  const int64_t groups = (rows.count + kRows - 1) / kRows;
  const int64_t pace = (4 * kTileColumns + groups - 1) / groups;
  in_even_groups<kRows>(rows.count, [&](int64_t row, auto count) {
    multiply_four_rows<count, kIsDoubled>(rows.values + row * rows.stride, rows.stride, first,
                                          panel, ahead, pace, tile + row * kTileColumns);
    ahead += pace * panel.steps;
  });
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
  if (HWY_TARGET == HWY_AVX3 && std::min(rows.count, panel.steps) >= kAmxSize && has_amx())
    return multiply_with_amx(rows, first.data(), panel, tile);
  // AVX2 needs more registers: for the products, the ones that add them, and a second step.
  if (kVectors > 1 && panel.is_doubled)
    return multiply_in_groups<3, (kVectors > 1)>(rows, first.data(), panel, tile);
  multiply_in_groups<kVectors == 1 ? kMostRows : 5, false>(rows, first.data(), panel, tile);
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

// NaN gives the code 0, as a cast does.
template <typename T>
HWY_INLINE IntVector quantized(Vector y, float scale, int zero) {
  // Adding it rounds a small number to an integer, and leaves that in the lowest bits.
  constexpr float kRounder = 0x1.8p23F;
  Vector steps = hn::Div(y, all(scale));
  // x86's Max gives its second operand for a NaN, which for unsigned codes is the right one.
  if constexpr (std::is_signed_v<T> || HWY_TARGET != HWY_AVX2)
    steps = hn::IfThenElse(hn::Eq(steps, steps), steps, all(-zero));
  steps = hn::Max(steps, all(std::numeric_limits<T>::min() - zero));
  steps = hn::Min(steps, all(std::numeric_limits<T>::max() - zero));
  return hn::Sub(hn::BitCast(Ints(), hn::Add(steps, all(kRounder))),
                 hn::Set(Ints(), std::bit_cast<int32_t>(kRounder) - zero));
}

// These take fewer instructions than Highway's demotion.
template <typename T>
HWY_INLINE void store_codes(const std::array<IntVector, kVectors>& codes, T* out) {
#if HWY_TARGET == HWY_AVX3
  // The form without a mask draws a warning.
  hn::StoreU(hn::Vec128<T>{_mm512_maskz_cvtepi32_epi8(0xffff, codes[0].raw)},
             hn::Rebind<T, Floats>(), out);
#elif HWY_TARGET == HWY_AVX2
  const __m256i both = _mm256_packs_epi32(codes[0].raw, codes[1].raw);
  const __m128i low = _mm256_castsi256_si128(both);
  const __m128i high = _mm256_extracti128_si256(both, 1);
  const __m128i bytes =
      std::is_signed_v<T> ? _mm_packs_epi16(low, high) : _mm_packus_epi16(low, high);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(out), _mm_shuffle_epi32(bytes, 0b11011000));
#else
  const hn::Rebind<T, Floats> bytes;
  for (int i = 0; i < kVectors; ++i)
    hn::StoreU(hn::DemoteTo(bytes, codes[i]), bytes, out + i * kLanes);
#endif
}

// The stage is a copy, so that no store can be taken to change it. A plain one only scales integer
// sums and adds the bias, and has a loop without branches.
template <typename T, bool kIsPlain>
HWY_NOINLINE void finish_as(const void* tile, const LastStage stage) {
  const bool has_integer_sums = kIsPlain || stage.has_integer_sums;
  for (int64_t first = 0; first < kTileColumns; first += kVectors * kLanes) {
    std::array<Vector, kVectors> bias;
    std::array<Vector, kVectors> scales;
    for (int i = 0; i < kVectors; ++i) {
      bias[i] = load(stage.bias + first + i * kLanes);
      scales[i] = has_integer_sums ? load(stage.scales + first + i * kLanes) : all(1);
    }
    for (int64_t row = 0; row < stage.rows; ++row) {
      T* const out = static_cast<T*>(stage.output) + row * stage.stride;
      [[maybe_unused]] std::array<IntVector, kVectors> codes;
#pragma GCC unroll 2
      for (int i = 0; i < kVectors; ++i) {
        const int64_t column = first + i * kLanes;
        IntVector sums = load(static_cast<const int32_t*>(tile) + row * kTileColumns + column);
        if (!kIsPlain && stage.row_sums != nullptr)
          sums = hn::Sub(sums,
                         hn::Mul(hn::Set(Ints(), stage.row_sums[row]), load(stage.zeros + column)));
        if constexpr (std::is_same_v<T, int32_t>) {
          store(sums, out + column);
        } else {
          Vector y = has_integer_sums ? hn::Mul(hn::ConvertTo(Floats(), sums), scales[i])
                                      : hn::BitCast(Floats(), sums);
          y = hn::Add(y, bias[i]);
          if (!kIsPlain && stage.residual != nullptr)
            y = hn::Add(y, load(stage.residual + row * stage.stride + column));
          if (!kIsPlain && stage.activation.kind != Activation::kNone)
            y = at_most(at_least(y, all(stage.activation.low)), all(stage.activation.high));
          if constexpr (std::is_same_v<T, float>) {
            store(y, out + column);
          } else {
            codes[i] = quantized<T>(y, stage.result_scale, stage.result_zero);
          }
        }
      }
      if constexpr (sizeof(T) == 1) store_codes(codes, out + first);
    }
  }
}

template <typename T>
void finish_as(const void* tile, const LastStage& stage) {
  const bool is_plain = stage.has_integer_sums && stage.row_sums == nullptr &&
                        stage.residual == nullptr && stage.activation.kind == Activation::kNone;
  is_plain ? finish_as<T, true>(tile, stage) : finish_as<T, false>(tile, stage);
}

void finish(const void* tile, const LastStage& stage) {
  if (stage.dtype == TENON_DT_FLOAT) return finish_as<float>(tile, stage);
  if (stage.dtype == TENON_DT_INT8) return finish_as<int8_t>(tile, stage);
  if (stage.dtype == TENON_DT_UINT8) return finish_as<uint8_t>(tile, stage);
  finish_as<int32_t, false>(tile, stage);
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
