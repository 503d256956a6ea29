#include "plugins/cpu/quantized_digits.h"

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "plugins/cpu/quantized_tiles.h"
#include "plugins/cpu/rounding.h"

#define TENON_AVX2 [[gnu::target("avx2,fma")]]

namespace tenon::cpu {
namespace {

// The largest element of a run comes to between 2^21 and 2^22 units, so its highest digit fits.
constexpr int kUnitBits = 21;
constexpr float kSmallestRun = 0x1p-100F;
// In words: far enough ahead for the memory's latency.
constexpr int64_t kAhead = 512;

TENON_AVX2 int32_t largest_lane(__m256i lanes) {
  __m128i half = _mm_max_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
  half = _mm_max_epi32(half, _mm_shuffle_epi32(half, 0b01001110));
  return _mm_cvtsi128_si32(_mm_max_epi32(half, _mm_shuffle_epi32(half, 0b10110001)));
}

TENON_AVX2 int32_t sum_of_lanes(__m256i lanes) {
  __m128i half = _mm_add_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1));
  half = _mm_add_epi32(half, _mm_shuffle_epi32(half, 0b01001110));
  return _mm_cvtsi128_si32(_mm_add_epi32(half, _mm_shuffle_epi32(half, 0b10110001)));
}

// Whether half or more of the elements that are not 0 would keep under ten bits. The largest may
// meet a weight of 0, and the sum is then made of those alone.
TENON_AVX2 bool is_dwarfed(const float* x, int64_t words, float largest) {
  const __m256 bound = _mm256_set1_ps(largest * 0x1p-12F);
  int small = 0;
  int present = 0;
  for (int64_t word = 0; word < words; ++word) {
    const __m256 size =
        _mm256_andnot_ps(_mm256_set1_ps(-0.0F), _mm256_loadu_ps(x + word * kDigitWord));
    const unsigned are_present =
        _mm256_movemask_ps(_mm256_cmp_ps(size, _mm256_setzero_ps(), _CMP_GT_OQ));
    present += std::popcount(are_present);
    small +=
        std::popcount(are_present & _mm256_movemask_ps(_mm256_cmp_ps(size, bound, _CMP_LT_OQ)));
  }
  return small > 0 && 2 * small >= present;
}

TENON_AVX2 bool split_run(const float* x, int64_t words, DigitRun& run) {
  // As integers, magnitudes keep their order and NaN is the largest.
  __m256i magnitudes = _mm256_setzero_si256();
  for (int64_t word = 0; word < words; ++word) {
    const __m256i bits = _mm256_castps_si256(_mm256_loadu_ps(x + word * kDigitWord));
    magnitudes = _mm256_max_epi32(magnitudes, _mm256_and_si256(bits, _mm256_set1_epi32(INT32_MAX)));
  }
  const int32_t largest_bits = largest_lane(magnitudes);
  const auto largest = std::bit_cast<float>(largest_bits);
  if (!std::isfinite(largest) || (largest_bits != 0 && largest < kSmallestRun)) return false;
  if (is_dwarfed(x, words, largest)) return false;
  const int32_t exponent = largest_bits == 0 ? 127 : (largest_bits >> 23) - kUnitBits;
  run.unit = std::bit_cast<float>(exponent << 23);
  const __m256 per_unit = _mm256_set1_ps(std::bit_cast<float>((254 - exponent) << 23));

  // Adding this and flipping the same bits leaves signed digits in the bytes.
  const __m256i halves = _mm256_set1_epi32(0x8080);
  const __m256i evens_first = _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
  const __m256i by_digit = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
  __m256i sums = _mm256_setzero_si256();
  __m256i high_sums = _mm256_setzero_si256();
  for (int64_t word = 0; word < words; ++word) {
    const __m256i units =
        _mm256_cvtps_epi32(_mm256_mul_ps(_mm256_loadu_ps(x + word * kDigitWord), per_unit));
    const __m256i digits = _mm256_xor_si256(_mm256_add_epi32(units, halves), halves);
    sums = _mm256_add_epi32(sums, units);
    high_sums = _mm256_add_epi32(high_sums, _mm256_srai_epi32(digits, 16));
    _mm256_storeu_si256(
        reinterpret_cast<__m256i*>(run.digits[word].data()),
        _mm256_shuffle_epi8(_mm256_permutevar8x32_epi32(digits, evens_first), by_digit));
  }
  const int32_t high_sum = sum_of_lanes(high_sums);
  run.high_sum = static_cast<float>(high_sum);
  run.low_sum = static_cast<float>(sum_of_lanes(sums) - high_sum * 65536);
  return true;
}

// For eight columns and each digit: two 16-bit sums a column.
struct DigitSums {
  __m256i low;
  __m256i middle;
  __m256i high;
};

// In assembly, because GCC would make all the products first, and spill them.
template <bool kIsFirst>
TENON_AVX2 inline void add_products(__m256i codes, __m256i digits, __m256i& sums) {
  if constexpr (kIsFirst) {
    asm("vpmaddubsw %2, %1, %0" : "=x"(sums) : "x"(codes), "x"(digits));
  } else {
    __m256i products;
    asm("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
        : "+x"(sums), "=x"(products)
        : "x"(codes), "x"(digits));
  }
}

// Takes the lower code of each byte.
template <bool kIsFirst>
TENON_AVX2 inline void add_codes(__m256i left_words, __m256i right_words, const int32_t* digits,
                                 DigitSums& left, DigitSums& right) {
  const __m256i mask = _mm256_set1_epi8(15);
  const __m256i left_codes = _mm256_and_si256(left_words, mask);
  const __m256i right_codes = _mm256_and_si256(right_words, mask);
  add_products<kIsFirst>(left_codes, _mm256_set1_epi32(digits[0]), left.low);
  add_products<kIsFirst>(right_codes, _mm256_set1_epi32(digits[0]), right.low);
  add_products<kIsFirst>(left_codes, _mm256_set1_epi32(digits[1]), left.middle);
  add_products<kIsFirst>(right_codes, _mm256_set1_epi32(digits[1]), right.middle);
  add_products<kIsFirst>(left_codes, _mm256_set1_epi32(digits[2]), left.high);
  add_products<kIsFirst>(right_codes, _mm256_set1_epi32(digits[2]), right.high);
}

template <bool kIsFirst>
TENON_AVX2 inline void add_word(const uint32_t* words, const int32_t* digits, DigitSums& left,
                                DigitSums& right) {
  __builtin_prefetch(words + kAhead);
  const __m256i left_words = _mm256_load_si256(reinterpret_cast<const __m256i*>(words));
  const __m256i right_words = _mm256_load_si256(reinterpret_cast<const __m256i*>(words) + 1);
  add_codes<kIsFirst>(left_words, right_words, digits, left, right);
  add_codes<false>(_mm256_srli_epi32(left_words, 4), _mm256_srli_epi32(right_words, 4), digits + 4,
                   left, right);
}

// Both parts are under 2^24, so with whole zero points nothing is rounded until they are joined.
TENON_AVX2 inline __m256 add_run(const DigitSums& sums, const DigitRun& run, const float* scales,
                                 const float* zeros, __m256 total) {
  const __m256i ones = _mm256_set1_epi16(1);
  const __m256i lower = _mm256_add_epi32(_mm256_madd_epi16(sums.low, ones),
                                         _mm256_madd_epi16(sums.middle, _mm256_set1_epi16(256)));
  const __m256 zero = _mm256_loadu_ps(zeros);
  const __m256 low = _mm256_fnmadd_ps(zero, _mm256_set1_ps(run.low_sum), _mm256_cvtepi32_ps(lower));
  const __m256 high = _mm256_fnmadd_ps(zero, _mm256_set1_ps(run.high_sum),
                                       _mm256_cvtepi32_ps(_mm256_madd_epi16(sums.high, ones)));
  const __m256 units = _mm256_fmadd_ps(high, _mm256_set1_ps(65536), low);
  return _mm256_fmadd_ps(_mm256_mul_ps(units, _mm256_set1_ps(run.unit)), _mm256_loadu_ps(scales),
                         total);
}

template <int kWords>
TENON_AVX2 void multiply_runs(const DigitRun* runs, int64_t count, const BlockPanel& panel,
                              float* sums) {
  const int64_t runs_per_block = panel.words_per_block / kWords;
  const uint32_t* words = panel.words;
  const float* scales = panel.scales;
  const float* zeros = panel.zeros;
  __m256 left_total = _mm256_setzero_ps();
  __m256 right_total = _mm256_setzero_ps();
  int64_t left_in_block = runs_per_block;
  for (const DigitRun* run = runs; run != runs + count; ++run, words += kWords * kTileColumns) {
    __builtin_prefetch(scales + kAhead / kWords);
    DigitSums left;
    DigitSums right;
    add_word<true>(words, run->digits[0].data(), left, right);
#pragma GCC unroll 4
    for (int word = 1; word < kWords; ++word)
      add_word<false>(words + word * kTileColumns, run->digits[word].data(), left, right);
    left_total = add_run(left, *run, scales, zeros, left_total);
    right_total = add_run(right, *run, scales + 8, zeros + 8, right_total);
    if (--left_in_block > 0) continue;
    left_in_block = runs_per_block;
    scales += kTileColumns;
    zeros += panel.zero_stride;
  }
  _mm256_storeu_ps(sums, left_total);
  _mm256_storeu_ps(sums + 8, right_total);
}

}  // namespace

bool DigitProduct::takes(const BlockPanel& panel, InstructionSet set) {
  return set != InstructionSet::kPortable && panel.bits == 4 && panel.values == nullptr &&
         panel.block % kDigitWord == 0 && panel.words_per_block % 2 == 0;
}

DigitProduct::DigitProduct(const BlockPanel& panel, int64_t depth)
    : depth_(depth),
      run_words_(panel.words_per_block % kMostRunWords == 0 ? kMostRunWords : 2),
      runs_(divide_up(depth, run_words_ * kDigitWord)) {}

bool DigitProduct::split(const float* x, DigitRun* runs) const {
  const int64_t length = run_words_ * kDigitWord;
  int64_t k = 0;
  for (; k + length <= depth_; k += length) {
    if (!split_run(x + k, run_words_, *runs++)) return false;
  }
  if (k == depth_) return true;
  std::array<float, kMostRunWords * kDigitWord> tail{};
  std::copy(x + k, x + depth_, tail.begin());
  return split_run(tail.data(), run_words_, *runs);
}

void DigitProduct::multiply(const DigitRun* runs, const BlockPanel& panel, float* sums) const {
  if (run_words_ == 2) return multiply_runs<2>(runs, runs_, panel, sums);
  multiply_runs<kMostRunWords>(runs, runs_, panel, sums);
}

}  // namespace tenon::cpu
