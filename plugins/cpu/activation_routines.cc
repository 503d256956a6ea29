// The activations of fused products. Their error is small beside that of the sums before them, but
// not relative to a result near 0, which is why single ops have routines of their own.
#include <algorithm>
#include <array>

#include "plugins/cpu/activation.h"
#include "plugins/cpu/highway_targets.h"
#include "plugins/cpu/routines.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/activation_routines.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "plugins/cpu/vectors.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

// Fitted for the least largest error of GELU, which is 2e-8: the base-2 logarithm of the normal
// distribution's tail beyond t, up to kLongestTail.
constexpr std::array kTailSeries = {-1.0F,          -1.151106F,      -0.459198266F,
                                    -0.0525336154F, 0.0071268701F,   -0.000191707819F,
                                    -0.0001612919F, 3.37373749e-05F, -2.3349096e-06F};
constexpr float kLongestTail = 8;

// 2^y, for a y that is NaN or from -127 to 128, where it gives 0 and infinity.
HWY_INLINE Batch power_of_two(Batch y) {
  // Within 9e-8 from -1/2 to 1/2.
  constexpr std::array kSeries = {1.0F,          0.693147004F,   0.240222424F,
                                  0.0555073358F, 0.00967151765F, 0.00132647424F};
  Batch whole;
  TENON_UNROLLED(i, kBatch) {
    const Vector rounded = hn::Add(y[i], all(kRounder));
    y[i] = hn::Sub(y[i], hn::Sub(rounded, all(kRounder)));
    whole[i] = rounded_power(rounded);
  }
  y = polynomial(y, kSeries);
  TENON_UNROLLED(i, kBatch) y[i] = hn::Mul(y[i], whole[i]);
  return y;
}

// max(x, 0) - |x| * tail(|x|)
HWY_INLINE Batch gelu(Batch x) {
  Batch size;
  TENON_UNROLLED(i, kBatch) size[i] = at_most(hn::Abs(x[i]), all(kLongestTail));
  const Batch tail = power_of_two(polynomial(size, kTailSeries));
  TENON_UNROLLED(i, kBatch) x[i] = hn::NegMulAdd(size[i], tail[i], at_least(x[i], all(0)));
  return x;
}

// top / (1 + 2^y)
HWY_INLINE Batch logistic(Batch top, Batch y) {
  TENON_UNROLLED(i, kBatch) y[i] = at_most(at_least(y[i], all(-127)), all(128));
  y = power_of_two(y);
  TENON_UNROLLED(i, kBatch) y[i] = hn::Div(top[i], hn::Add(y[i], all(1)));
  return y;
}

HWY_INLINE Batch times(Batch x, float factor) {
  TENON_UNROLLED(i, kBatch) x[i] = hn::Mul(x[i], all(factor));
  return x;
}

HWY_INLINE Batch sigmoid(Batch x) {
  Batch ones;
  TENON_UNROLLED(i, kBatch) ones[i] = all(1);
  return logistic(ones, times(x, -kLog2E));
}

HWY_INLINE Batch swish(Batch x) { return logistic(x, times(x, -kLog2E)); }

// (1 + tanh u) / 2 is the sigmoid of 2u.
HWY_INLINE Batch gelu_tanh(Batch x) {
  constexpr float kSlope = -2 * 0.797884561F * kLog2E;
  Batch y;
  TENON_UNROLLED(i, kBatch) {
    y[i] = hn::Mul(x[i], hn::MulAdd(hn::Mul(x[i], x[i]), all(kSlope * 0.044715F), all(kSlope)));
  }
  return logistic(x, y);
}

// Rows may be as short as one vector, so a batch takes its vectors from wherever the next lie.
template <Batch (*function)(Batch)>
void apply(float* values, int64_t count, int64_t rows, int64_t stride) {
  for (int64_t row = 0, column = 0; row < rows;) {
    std::array<float*, kBatch> places;
    std::array<int64_t, kBatch> sizes;
    Batch x;
    TENON_UNROLLED(i, kBatch) {
      places[i] = values + (row < rows ? row * stride + column : 0);
      sizes[i] = row < rows ? count - column : 0;
      x[i] = load(places[i], sizes[i]);
      column += kLanes;
      if (column < count) continue;
      column = 0;
      ++row;
    }
    x = function(x);
    TENON_UNROLLED(i, kBatch) store(x[i], places[i], sizes[i]);
  }
}

}  // namespace

void activate_rows(const Activation& activation, float* values, int64_t count, int64_t rows,
                   int64_t stride) {
  switch (activation.kind) {
    case Activation::kGelu:
      return apply<gelu>(values, count, rows, stride);
    case Activation::kGeluTanh:
      return apply<gelu_tanh>(values, count, rows, stride);
    case Activation::kSigmoid:
      return apply<sigmoid>(values, count, rows, stride);
    case Activation::kSwish:
      return apply<swish>(values, count, rows, stride);
    case Activation::kTanh:
      for (int64_t row = 0; row < rows; ++row) {
        const void* operand = values + row * stride;
        find_vector_routine(TENON_LOOP_TANH)(&operand, values + row * stride, count);
      }
      return;
    case Activation::kNone:
    case Activation::kRelu:
    case Activation::kClip:
      return;
  }
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

void activate(const Activation& activation, float* values, int64_t count, int64_t rows,
              int64_t stride) {
  TENON_CHOSEN_BUILD(activate_rows)(activation, values, count, rows, stride);
}

}  // namespace tenon::cpu
#endif
