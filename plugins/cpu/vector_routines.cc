// The float32 routines that matter most. Highway compiles this file once for each instruction set
// and picks one at run time.
#include <algorithm>
#include <array>
#include <limits>

#include "plugins/cpu/highway_targets.h"
#include "plugins/cpu/routines.h"
#include "tenon/plugin/expansions.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/vector_routines.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
using Lanes = std::array<float, hn::MaxLanes(Floats())>;

HWY_INLINE Vector all(float value) { return hn::Set(Floats(), value); }

// c[0] + c[1] * x + c[2] * x^2 + ...
template <size_t kCount>
HWY_INLINE Vector polynomial(Vector x, const std::array<float, kCount>& c) {
  Vector sum = all(c.back());
#pragma GCC unroll 16
  for (size_t i = 2; i <= kCount; ++i) sum = hn::MulAdd(sum, x, all(c[kCount - i]));
  return sum;
}

HWY_INLINE Vector keep_nan(Vector x, Vector result) {
  return hn::IfThenElse(hn::Eq(x, x), result, x);
}

// 2^n, for a whole n whose power is a normal float.
HWY_INLINE Vector power_of_two(Vector n) {
  const hn::RebindToSigned<Floats> integers;
  return hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::ConvertTo(integers, hn::Add(n, all(127)))));
}

// exp(x) = 2^n * exp(r), with r = x - n * ln 2 within half of ln 2.
HWY_INLINE Vector vector_exp(Vector x) {
  const Vector clamped = hn::Min(hn::Max(hn::IfThenElseZero(hn::Eq(x, x), x), all(-104)), all(89));
  const Vector n = hn::Round(hn::Mul(clamped, all(1.44269504F)));
  const Vector r = hn::MulAdd(n, all(-plugin::detail::kLn2Low),
                              hn::MulAdd(n, all(-plugin::detail::kLn2High), clamped));
  const Vector e = polynomial(r, plugin::detail::kExpSeries);
  // In two steps, so that the result can overflow or be denormal.
  const Vector half = hn::Floor(hn::Mul(n, all(0.5F)));
  return keep_nan(x, hn::Mul(hn::Mul(e, power_of_two(half)), power_of_two(hn::Sub(n, half))));
}

HWY_INLINE Vector vector_tanh(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector small = hn::Mul(size, polynomial(hn::Mul(x, x), plugin::detail::kTanhSeries));
  const Vector large =
      hn::Sub(all(1), hn::Div(all(2), hn::Add(vector_exp(hn::Add(size, size)), all(1))));
  return hn::CopySign(hn::IfThenElse(hn::Lt(size, all(0.625F)), small, large), x);
}

// Past 1, erfc(x) = exp(p(x) - x^2) with a p that varies slowly. Past 4, erf rounds to 1.
HWY_INLINE Vector vector_erf(Vector x) {
  const Vector size = hn::Min(hn::Abs(x), all(4));
  const Vector square = hn::Mul(size, size);
  const Vector small = hn::Mul(size, polynomial(square, plugin::detail::kErfSeries));
  const Vector p = polynomial(hn::Sub(size, all(2.5F)), plugin::detail::kErfcSeries);
  const Vector large = hn::Sub(all(1), vector_exp(hn::Sub(p, square)));
  return keep_nan(x, hn::CopySign(hn::IfThenElse(hn::Lt(size, all(1)), small, large), x));
}

HWY_INLINE Vector vector_sqrt(Vector x) { return hn::Sqrt(x); }
HWY_INLINE Vector vector_add(Vector a, Vector b) { return hn::Add(a, b); }
HWY_INLINE Vector vector_sub(Vector a, Vector b) { return hn::Sub(a, b); }
HWY_INLINE Vector vector_mul(Vector a, Vector b) { return hn::Mul(a, b); }
HWY_INLINE Vector vector_div(Vector a, Vector b) { return hn::Div(a, b); }
HWY_INLINE Vector vector_min(Vector a, Vector b) {
  return keep_nan(a, hn::IfThenElse(hn::Lt(a, b), a, b));
}
HWY_INLINE Vector vector_max(Vector a, Vector b) {
  return keep_nan(a, hn::IfThenElse(hn::Gt(a, b), a, b));
}

template <Vector (*function)(Vector)>
HWY_INLINE Vector of_first(Vector a, Vector /*b*/) {
  return function(a);
}

// Fewer values than fill a vector, and then `fill`.
HWY_INLINE Vector load_tail(const float* values, int64_t count, float fill) {
  Lanes lanes;
  lanes.fill(fill);
  std::copy_n(values, count, lanes.data());
  return hn::LoadU(Floats(), lanes.data());
}

template <Vector (*function)(Vector, Vector), int kLastOperand = 1>
void map(const void* const* args, void* out, int64_t count) {
  const auto* a = static_cast<const float*>(args[0]);
  const auto* b = static_cast<const float*>(args[kLastOperand]);
  auto* result = static_cast<float*>(out);
  const auto step = static_cast<int64_t>(hn::Lanes(Floats()));
  int64_t i = 0;
  for (; i + step <= count; i += step) {
    hn::StoreU(function(hn::LoadU(Floats(), a + i), hn::LoadU(Floats(), b + i)), Floats(),
               result + i);
  }
  if (i == count) return;
  Lanes lanes;
  hn::StoreU(function(load_tail(a + i, count - i, 1), load_tail(b + i, count - i, 1)), Floats(),
             lanes.data());
  std::copy_n(lanes.data(), count - i, result + i);
}

template <Vector (*combine)(Vector, Vector)>
HWY_INLINE void reduce_rows(float identity, const void* block, int64_t rows, int64_t columns,
                            void* out) {
  const auto step = static_cast<int64_t>(hn::Lanes(Floats()));
  auto* totals = static_cast<float*>(out);
  for (int64_t row = 0; row < rows; ++row) {
    const float* values = static_cast<const float*>(block) + row * columns;
    Vector partial = all(identity);
    int64_t i = 0;
    const auto load = [&](int64_t vector)
                          HWY_ATTR { return hn::LoadU(Floats(), values + i + vector * step); };
    // Four vectors at a time, so that few steps wait for the one before.
    for (; i + 4 * step <= columns; i += 4 * step) {
      partial = combine(partial, combine(combine(load(0), load(1)), combine(load(2), load(3))));
    }
    for (; i + step <= columns; i += step) partial = combine(partial, load(0));
    Vector total = all(identity);
    if (i > 0) {
      Lanes lanes;
      hn::StoreU(partial, Floats(), lanes.data());
      for (int64_t lane = 0; lane < step; ++lane) total = combine(total, all(lanes[lane]));
    }
    for (; i < columns; ++i) total = combine(total, all(values[i]));
    totals[row] = hn::GetLane(combine(all(totals[row]), total));
  }
}

void sum_rows(const void* block, int64_t rows, int64_t columns, void* totals) {
  reduce_rows<vector_add>(0, block, rows, columns, totals);
}

void max_rows(const void* block, int64_t rows, int64_t columns, void* totals) {
  reduce_rows<vector_max>(-std::numeric_limits<float>::infinity(), block, rows, columns, totals);
}

}  // namespace

Routine routine_for(TenonLoopOp op) {
  switch (op) {
    case TENON_LOOP_SQRT:
      return map<of_first<vector_sqrt>, 0>;
    case TENON_LOOP_EXP:
      return map<of_first<vector_exp>, 0>;
    case TENON_LOOP_TANH:
      return map<of_first<vector_tanh>, 0>;
    case TENON_LOOP_ERF:
      return map<of_first<vector_erf>, 0>;
    case TENON_LOOP_ADD:
      return map<vector_add>;
    case TENON_LOOP_SUB:
      return map<vector_sub>;
    case TENON_LOOP_MUL:
      return map<vector_mul>;
    case TENON_LOOP_DIV:
      return map<vector_div>;
    case TENON_LOOP_MIN:
      return map<vector_min>;
    case TENON_LOOP_MAX:
      return map<vector_max>;
    default:
      return nullptr;
  }
}

decltype(Reduction::add) reduction_for(TenonLoopOp op) {
  if (op == TENON_LOOP_ADD) return sum_rows;
  return op == TENON_LOOP_MAX ? max_rows : nullptr;
}

void round_values(const float* values, int64_t count, uint16_t* out) {
  const hn::RebindToUnsigned<Floats> words;
  const hn::Rebind<uint16_t, Floats> halves;
  const auto rounded = [&](Vector x) HWY_ATTR {
    const auto bits = hn::BitCast(words, x);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto nearest = hn::Add(hn::Add(bits, odd), hn::Set(words, 0x7fff));
    const auto kept =
        hn::IfThenElse(hn::RebindMask(words, hn::Eq(x, x)), nearest, hn::Set(words, 0x7fc00000));
    return hn::DemoteTo(halves,
                        hn::BitCast(hn::RebindToSigned<Floats>(), hn::ShiftRight<16>(kept)));
  };
  const auto step = static_cast<int64_t>(hn::Lanes(Floats()));
  int64_t i = 0;
  for (; i + step <= count; i += step)
    hn::StoreU(rounded(hn::LoadU(Floats(), values + i)), halves, out + i);
  std::array<uint16_t, hn::MaxLanes(Floats())> tail;
  hn::StoreU(rounded(load_tail(values + i, count - i, 0)), halves, tail.data());
  std::copy_n(tail.data(), count - i, out + i);
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

void round_to_bfloat16(const float* values, int64_t count, uint16_t* out) {
  TENON_CHOSEN_BUILD(round_values)(values, count, out);
}

Routine find_vector_routine(TenonLoopOp op) { return TENON_CHOSEN_BUILD(routine_for)(op); }

decltype(Reduction::add) find_vector_reduction(TenonLoopOp op) {
  return TENON_CHOSEN_BUILD(reduction_for)(op);
}

}  // namespace tenon::cpu
#endif
