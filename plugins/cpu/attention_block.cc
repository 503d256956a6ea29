// Each lane of a vector holds one query. So keys and values are read as they lie, one number at a
// time, no size needs padding, and the softmax adds and compares whole vectors.
//
// The steps are those of the formula, in its order: weights are divided by their sum before they
// meet the values, and masked keys are not skipped. That keeps NaN and infinities in their places.
#include "plugins/cpu/attention_block.h"

#include <algorithm>
#include <array>
#include <limits>

#include "plugins/cpu/highway_targets.h"
#include "plugins/cpu/rounding.h"
#include "tenon/plugin/expansions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/attention_block.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "plugins/cpu/vectors.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

static_assert(2 * kLanes <= kAttentionBlockQueries);

// Twelve sums, two vectors of queries and one number fill the registers.
constexpr int kMostRows = 6;
// Fewer queries than this would leave so many lanes idle that they are better taken singly.
constexpr int64_t kFewestQueries = 3;
// What fits in a first-level cache of 32 KiB, with room to spare.
constexpr int64_t kCachedFloats = 6144;
constexpr int64_t kFewestKeysInRun = 32;
// A single query takes this many keys at a time, so that their loads and sums overlap.
constexpr int kKeysAtOnce = 4;
// Sums over the keys are taken in parts. A running sum that has met a large weight would round all
// the small ones the same way.
constexpr int64_t kTermsInSum = 32;
constexpr float kMinusInfinity = -std::numeric_limits<float>::infinity();

// exp(x) = 2^n * exp(r), for an x that is NaN or at most 0. The general form in
// vector_routines.cc takes more than twice the instructions.
HWY_INLINE Batch exp_of_negative(Batch x) {
  // 2^(n + 64) is a normal float even where the result is denormal.
  constexpr float kHigher = kRounder + 64;
  // Here n is -191, and the bits of that power are those of 0. So a masked score does not
  // underflow, which some processors are slow at.
  constexpr float kLowest = -132.4F;
  static constexpr auto kSeries = [] {
    auto series = plugin::detail::kExpSeries;
    for (float& term : series) term *= 0x1p-64F;
    return series;
  }();
  Batch whole;
  TENON_UNROLLED(i, kBatch) {
    x[i] = at_least(x[i], all(kLowest));
    const Vector rounded = hn::MulAdd(x[i], all(kLog2E), all(kHigher));
    const Vector n = hn::Sub(rounded, all(kHigher));
    x[i] = hn::MulAdd(n, all(-plugin::detail::kLn2Low),
                      hn::MulAdd(n, all(-plugin::detail::kLn2High), x[i]));
    whole[i] = rounded_power(rounded);
  }
  x = polynomial(x, kSeries);
  TENON_UNROLLED(i, kBatch) x[i] = hn::Mul(x[i], whole[i]);
  return x;
}

// out = a * b * scale, or out += a * b, where the rows of `b` and `out` are dense and have a lane
// for each query.
struct Product {
  const float* a;
  int64_t row_stride;
  int64_t depth_stride;
  const float* b;
  float* out;
  int64_t rows;
  int64_t depth;
  float scale = 1;
  bool accumulates = false;
};

template <int kVectors, int kRows>
void multiply_rows(const Product& product, int64_t first) {
  constexpr int64_t kWidth = kVectors * kLanes;
  const float* a = product.a + first * product.row_stride;
  float* out = product.out + first * kWidth;
  std::array<Vector, kRows> left;
  std::array<Vector, kRows> right;
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) left[i] = right[i] = all(0);
  for (int64_t k = 0; k < product.depth; ++k) {
    const float* b = product.b + k * kWidth;
    const Vector b_left = load(b);
    const Vector b_right = load(b + kWidth - kLanes);
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      const Vector x = all(a[i * product.row_stride + k * product.depth_stride]);
      left[i] = hn::MulAdd(x, b_left, left[i]);
      if constexpr (kVectors == 2) right[i] = hn::MulAdd(x, b_right, right[i]);
    }
  }
  const Vector scale = all(product.scale);
  // An earlier sum joins last, lest it round away each of the small terms.
  const auto finish = [&](Vector sum, float* to) HWY_ATTR {
    store(product.accumulates ? hn::Add(sum, load(to)) : hn::Mul(sum, scale), to);
  };
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) {
    finish(left[i], out + i * kWidth);
    if constexpr (kVectors == 2) finish(right[i], out + i * kWidth + kLanes);
  }
}

template <int kVectors>
void multiply(const Product& product) {
  constexpr std::array kKernels = {multiply_rows<kVectors, 1>, multiply_rows<kVectors, 2>,
                                   multiply_rows<kVectors, 3>, multiply_rows<kVectors, 4>,
                                   multiply_rows<kVectors, 5>, multiply_rows<kVectors, 6>};
  // Groups of nearly one size, since a small one has too few sums to keep the processor busy.
  const int64_t groups = (product.rows + kMostRows - 1) / kMostRows;
  const int64_t least = product.rows / groups;
  const int64_t larger = product.rows % groups;
  for (int64_t group = 0, first = 0; group < groups; ++group) {
    const int64_t count = least + (group < larger ? 1 : 0);
    kKernels[count - 1](product, first);
    first += count;
  }
}

// `scores` is [keys, kWidth].
template <int64_t kWidth>
void replace_masked(const AttentionBlock& block, float value, float* scores) {
  for (int64_t key = 0; key < block.keys; ++key) {
    const bool* keep = block.keep.data + key * block.mask_step;
    float* row = scores + key * kWidth;
    if (block.keep.stride == 0) {
      if (!*keep) std::fill_n(row, kWidth, value);
    } else {
      for (int64_t i = 0; i < block.queries; ++i)
        row[i] = keep[i * block.keep.stride] ? row[i] : value;
    }
  }
}

template <int64_t kWidth>
void apply_mask(const AttentionBlock& block, float* scores) {
  if (block.keep.data != nullptr) replace_masked<kWidth>(block, block.fill, scores);
  if (block.mask.data == nullptr) return;
  for (int64_t key = 0; key < block.keys; ++key) {
    const float* mask = block.mask.data + key * block.mask_step;
    float* row = scores + key * kWidth;
    if (block.mask.stride == 0 && kWidth >= kLanes) {
      const Vector shared = all(*mask);
#pragma GCC unroll 2
      for (int64_t i = 0; i < kWidth; i += kLanes) store(hn::Add(load(row + i), shared), row + i);
    } else {
      for (int64_t i = 0; i < block.queries; ++i) row[i] += mask[i * block.mask.stride];
    }
  }
}

// The softmax of each column of `count` scores in rows of `kVectors` vectors; with `kIsOneQuery`,
// of all together. They are padded to whole batches. Max may drop a NaN, which still reaches every
// weight through the sum. The weights add up to `total`.
template <int kVectors, bool kIsOneQuery = false>
void softmax(float* scores, int64_t count, bool is_safe, float total = 1) {
  constexpr int64_t kStep = kBatch * kLanes;
  float* const end = scores + round_up(count, kStep);
  std::fill(scores + count, end, kMinusInfinity);
  // Vectors of a batch that are kVectors apart hold the same queries.
  const auto combined = [](Batch x, const auto& combine) HWY_ATTR {
    for (int i = kVectors; i < kBatch; ++i) x[i % kVectors] = combine(x[i % kVectors], x[i]);
    for (int i = kVectors; i < kBatch; ++i) x[i] = x[i % kVectors];
    return x;
  };
  Batch most;
  most.fill(all(kMinusInfinity));
  for (const float* x = scores; x < end; x += kStep) {
    TENON_UNROLLED(i, kBatch) most[i] = hn::Max(most[i], load(x + i * kLanes));
  }
  most = combined(most, [](Vector a, Vector b) HWY_ATTR { return hn::Max(a, b); });
  if constexpr (kIsOneQuery) most.fill(hn::MaxOfLanes(Floats(), most[0]));

  Batch sums;
  sums.fill(all(0));
  for (float* x = scores; x < end;) {
    Batch parts;
    TENON_UNROLLED(i, kBatch) parts[i] = all(0);
    for (int64_t term = 0; term < kTermsInSum && x < end; ++term, x += kStep) {
      Batch powers;
      TENON_UNROLLED(i, kBatch) powers[i] = hn::Sub(load(x + i * kLanes), most[i % kVectors]);
      powers = exp_of_negative(powers);
      TENON_UNROLLED(i, kBatch) {
        parts[i] = hn::Add(parts[i], powers[i]);
        store(powers[i], x + i * kLanes);
      }
    }
    TENON_UNROLLED(i, kBatch) sums[i] = hn::Add(sums[i], parts[i]);
  }
  sums = combined(sums, [](Vector a, Vector b) HWY_ATTR { return hn::Add(a, b); });
  if constexpr (kIsOneQuery) sums.fill(hn::SumOfLanes(Floats(), sums[0]));

  Batch shares;
  TENON_UNROLLED(i, kBatch) shares[i] = hn::Div(all(total), sums[i % kVectors]);
  // A sum is NaN just where its weights are.
  if (!is_safe) sums.fill(all(0));
  for (float* x = scores; x < end; x += kStep) {
    TENON_UNROLLED(i, kBatch) {
      const Vector weight = hn::Mul(load(x + i * kLanes), shares[i]);
      store(hn::IfThenElseZero(hn::Eq(sums[i], sums[i]), weight), x + i * kLanes);
    }
  }
}

// A head's rows are short and far apart, so the processor would fetch them one after another.
void fetch_rows(const float* first, int64_t stride, int64_t rows, int64_t size) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < size; i += 16) __builtin_prefetch(first + row * stride + i, 0, 2);
  }
}

// With weights that are `lift` times too large until the end. False if a result is not finite.
template <int kVectors>
bool attend_lifted(const AttentionBlock& block, float lift, float* scratch) {
  constexpr int64_t kWidth = kVectors * kLanes;
  float* q = scratch;
  float* result = q + block.key_size * kWidth;
  float* scores = result + block.value_size * kWidth;
  fetch_rows(block.q.data, block.q.stride, block.queries, block.key_size);
  if (block.queries < kWidth) std::fill_n(q, block.key_size * kWidth, 0.0F);
  const float q_scale = block.q_scale;
  for (int64_t query = 0; query < block.queries; ++query) {
    const float* row = block.q[query];
    for (int64_t i = 0; i < block.key_size; ++i) q[i * kWidth + query] = row[i] * q_scale;
  }
  multiply<kVectors>({.a = block.k.data,
                      .row_stride = block.k.stride,
                      .depth_stride = 1,
                      .b = q,
                      .out = scores,
                      .rows = block.keys,
                      .depth = block.key_size,
                      .scale = block.scale});
  fetch_rows(block.result.data, block.result.stride, block.queries, block.value_size);
  apply_mask<kWidth>(block, scores);
  softmax<kVectors>(scores, block.keys * kWidth, block.is_safe, lift);
  if (block.zeroes_masked) replace_masked<kWidth>(block, 0, scores);
  // The values are read down their columns, so they are taken in runs that stay in the cache.
  const int64_t run = std::max(kFewestKeysInRun, kCachedFloats / (block.value_size + kWidth));
  for (int64_t key = 0; key < block.keys; key += run) {
    multiply<kVectors>({.a = block.v[key],
                        .row_stride = 1,
                        .depth_stride = block.v.stride,
                        .b = scores + key * kWidth,
                        .out = result,
                        .rows = block.value_size,
                        .depth = std::min(run, block.keys - key),
                        .accumulates = key > 0});
  }
  Vector zero_if_finite = all(0);
  for (int64_t i = 0; i < block.value_size * kWidth; i += kLanes) {
    zero_if_finite = hn::MulAdd(load(result + i), all(0), zero_if_finite);
    store(hn::Mul(load(result + i), all(1 / lift)), result + i);
  }
  for (int64_t query = 0; query < block.queries; ++query) {
    float* row = block.result[query];
    for (int64_t i = 0; i < block.value_size; ++i) row[i] = result[i * kWidth + query];
  }
  return hn::AllTrue(Floats(), hn::Eq(zero_if_finite, all(0)));
}

// A sharp softmax gives denormal weights, which some processors multiply very slowly. Lifted they
// are normal, but a sum of huge values may then overflow.
template <int kVectors>
void attend_in_lanes(const AttentionBlock& block, float* scratch) {
  if (!attend_lifted<kVectors>(block, 0x1p32F, scratch)) attend_lifted<kVectors>(block, 1, scratch);
}

// The scores of one query, for `kKeys` keys from `first` on.
template <int kKeys>
HWY_INLINE void score_keys(const AttentionBlock& block, const float* q, int64_t first,
                           float* scores) {
  const int64_t whole = block.key_size / kLanes * kLanes;
  std::array<Vector, kKeys> sums;
  sums.fill(all(0));
  for (int64_t i = 0; i < whole; i += kLanes) {
#pragma GCC unroll 4
    for (int key = 0; key < kKeys; ++key)
      sums[key] = hn::MulAdd(load(q + i), load(block.k[first + key] + i), sums[key]);
  }
#pragma GCC unroll 4
  for (int key = 0; key < kKeys; ++key) {
    float sum = hn::GetLane(hn::SumOfLanes(Floats(), sums[key]));
    for (int64_t i = whole; i < block.key_size; ++i) sum += q[i] * block.k[first + key][i];
    scores[first + key] = sum * block.scale;
  }
}

// Adds the values of those keys to `result`.
template <int kKeys>
HWY_INLINE void add_values(const AttentionBlock& block, const float* weights, int64_t first,
                           float* result) {
  const Rows<const float> v = {block.v[first], block.v.stride};
  const int64_t size = block.value_size;
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) {
    Vector sum = load(result + i);
#pragma GCC unroll 4
    for (int key = 0; key < kKeys; ++key)
      sum = hn::MulAdd(load(v[key] + i), all(weights[first + key]), sum);
    store(sum, result + i);
  }
  for (; i < size; ++i) {
    for (int key = 0; key < kKeys; ++key) result[i] += v[key][i] * weights[first + key];
  }
}

// As in a decoder's step. Here the lanes run along a head's elements, and along the keys.
void attend_singly(const AttentionBlock& block, float* scratch) {
  float* q = scratch;
  float* part = q + round_up(block.key_size, kLanes);
  float* scores = part + round_up(block.value_size, kLanes);
  for (int64_t i = 0; i < block.key_size; ++i) q[i] = block.q.data[i] * block.q_scale;
  const int64_t whole = block.keys / kKeysAtOnce * kKeysAtOnce;
  for (int64_t key = 0; key < whole; key += kKeysAtOnce)
    score_keys<kKeysAtOnce>(block, q, key, scores);
  for (int64_t key = whole; key < block.keys; ++key) score_keys<1>(block, q, key, scores);
  apply_mask<1>(block, scores);
  softmax<1, true>(scores, block.keys, block.is_safe);
  if (block.zeroes_masked) replace_masked<1>(block, 0, scores);
  std::fill_n(block.result.data, block.value_size, 0.0F);
  for (int64_t key = 0; key < block.keys;) {
    const int64_t end = std::min(key + kTermsInSum, block.keys);
    std::fill_n(part, block.value_size, 0.0F);
    for (; key + kKeysAtOnce <= end; key += kKeysAtOnce)
      add_values<kKeysAtOnce>(block, scores, key, part);
    for (; key < end; ++key) add_values<1>(block, scores, key, part);
    for (int64_t i = 0; i < block.value_size; ++i) block.result.data[i] += part[i];
  }
}

}  // namespace

void attend_block(const AttentionBlock& block, float* scratch) {
  AttentionBlock part = block;
  for (int64_t first = 0; first < block.queries; first += part.queries) {
    const int64_t left = block.queries - first;
    part.queries = left < kFewestQueries ? 1 : std::min(left, 2 * kLanes);
    part.q.data = block.q[first];
    part.mask.data = block.mask[first];
    part.keep.data = block.keep[first];
    part.result.data = block.result[first];
    if (part.queries == 1) {
      attend_singly(part, scratch);
    } else if (part.queries <= kLanes) {
      attend_in_lanes<1>(part, scratch);
    } else {
      attend_in_lanes<2>(part, scratch);
    }
  }
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

void attend(const AttentionBlock& block, float* scratch) {
  TENON_CHOSEN_BUILD(attend_block)(block, scratch);
}

}  // namespace tenon::cpu
#endif
