// Applies a Finish. Like vectors.h, it is compiled once for each instruction set.
#if defined(TENON_CPU_FINISH_VECTORS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_FINISH_VECTORS_H
#undef TENON_CPU_FINISH_VECTORS_H
#else
#define TENON_CPU_FINISH_VECTORS_H
#endif

#include <array>

#include "plugins/cpu/products/finish.h"
#include "plugins/cpu/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

// Sums that stay in registers, provided that every loop over them is unrolled.
template <int kRows, int kVectors>
struct Sums {
  HWY_INLINE explicit Sums(float start) {
    TENON_UNROLLED(i, kRows)
      TENON_UNROLLED(j, kVectors) rows[i][j] = all(start);
  }

  // Row i goes to `place + i * stride` in the output, and starts at `column` of the bias. Its last
  // vector has `last` columns.
  HWY_INLINE void finish(const Finish& how, int64_t column, int64_t place, int64_t stride,
                         int64_t last = kLanes) {
    if (HWY_LIKELY(last >= kLanes)) return finish_columns(how, column, place, stride, kLanes);
    finish_columns(how, column, place, stride, last);
  }

  std::array<std::array<Vector, kVectors>, kRows> rows;

 private:
  HWY_INLINE void finish_columns(const Finish& how, int64_t column, int64_t place, int64_t stride,
                                 int64_t last) {
    const auto count = [&](int j) { return j + 1 < kVectors ? kLanes : last; };
    if (how.bias != nullptr) {
      TENON_UNROLLED(j, kVectors) {
        const Vector bias = load(how.bias + column + j * kLanes, count(j));
        TENON_UNROLLED(i, kRows) rows[i][j] = hn::Add(rows[i][j], bias);
      }
    }
    if (how.addend != nullptr) {
      const float* addend = how.addend + place;
      TENON_UNROLLED(i, kRows) {
        TENON_UNROLLED(j, kVectors)
          rows[i][j] = hn::Add(rows[i][j], load(addend + j * kLanes, count(j)));
        addend += stride;
      }
    }
    const Vector low = all(how.low);
    const Vector high = all(how.high);
    float* output = how.output + place;
    TENON_UNROLLED(i, kRows) {
      TENON_UNROLLED(j, kVectors)
        store(at_most(at_least(rows[i][j], low), high), output + j * kLanes, count(j));
      output += stride;
    }
  }
};

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
