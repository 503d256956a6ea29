// What the plugin's float32 vector code has in common. Include it after hwy/foreach_target.h: like
// the file that includes it, it is compiled once for each instruction set.
#if defined(TENON_CPU_VECTORS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_VECTORS_H
#undef TENON_CPU_VECTORS_H
#else
#define TENON_CPU_VECTORS_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>

// A short loop of known length, whose vectors are to stay in registers.
// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is declared here
#define TENON_UNROLLED(i, count) _Pragma("GCC unroll 8") for (int i = 0; (i) < (count); ++(i))

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;
inline constexpr int64_t kLanes = hn::MaxLanes(Floats());
inline constexpr bool kIsX86 = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;

HWY_INLINE Vector all(float value) { return hn::Set(Floats(), value); }
HWY_INLINE Vector load(const float* from) { return hn::LoadU(Floats(), from); }
HWY_INLINE void store(Vector value, float* to) { hn::StoreU(value, Floats(), to); }

// These touch only the first `count` floats.
HWY_INLINE Vector load(const float* from, int64_t count) {
  if (count >= kLanes) return load(from);
  if constexpr (kIsX86) return hn::MaskedLoad(hn::FirstN(Floats(), count), Floats(), from);
  std::array<float, kLanes> lanes{};
  std::copy_n(from, count, lanes.data());
  return load(lanes.data());
}
HWY_INLINE void store(Vector value, float* to, int64_t count) {
  if (count >= kLanes) return store(value, to);
  if constexpr (kIsX86) return hn::BlendedStore(value, hn::FirstN(Floats(), count), Floats(), to);
  std::array<float, kLanes> lanes;
  store(value, lanes.data());
  std::copy_n(lanes.data(), count, to);
}

// Fetches a cache line that is about to be written. Taking one from another core can be as slow as
// from memory.
HWY_INLINE void claim(const float* place) {
#if HWY_ARCH_X86 && !HWY_COMPILER_CLANG  // which does not know this operand
  asm("prefetchw %a0" : : "p"(place));   // the built-in would need a compiler flag of its own
#else
  __builtin_prefetch(place, 1);
#endif
}

// A NaN stays. x86's Min and Max give their second operand if either is one.
HWY_INLINE Vector at_least(Vector x, Vector low) {
  return kIsX86 ? hn::Max(low, x) : hn::IfThenElse(hn::Lt(x, low), low, x);
}
HWY_INLINE Vector at_most(Vector x, Vector high) {
  return kIsX86 ? hn::Min(high, x) : hn::IfThenElse(hn::Gt(x, high), high, x);
}

// A processor does not look far enough ahead to overlap long chains of dependent steps. So those
// take several vectors through each step together.
inline constexpr int kBatch = 4;
using Batch = std::array<Vector, kBatch>;

// c[0] + c[1] * x + c[2] * x^2 + ...
template <size_t kCount>
HWY_INLINE Batch polynomial(const Batch& x, const std::array<float, kCount>& c) {
  Batch sum;
  TENON_UNROLLED(i, kBatch) sum[i] = all(c.back());
#pragma GCC unroll 16
  for (size_t k = 2; k <= kCount; ++k) {
    TENON_UNROLLED(i, kBatch) sum[i] = hn::MulAdd(sum[i], x[i], all(c[kCount - k]));
  }
  return sum;
}

inline constexpr float kLog2E = 1.44269504F;

// Adding this rounds to an integer n, and leaves the exponent field of 2^n in the low bits.
inline constexpr float kRounder = 0x1.8p23F + 127;

// That power.
HWY_INLINE Vector rounded_power(Vector rounded) {
  const hn::RebindToUnsigned<Floats> bits;
  return hn::BitCast(Floats(), hn::ShiftLeft<23>(hn::BitCast(bits, rounded)));
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
