// What the vector code of the quantised products has in common. Include it after Highway: like the
// file that includes it, it is compiled once for each instruction set.
#if defined(TENON_CPU_QUANTIZED_VECTORS_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TENON_CPU_QUANTIZED_VECTORS_H
#undef TENON_CPU_QUANTIZED_VECTORS_H
#else
#define TENON_CPU_QUANTIZED_VECTORS_H
#endif

#include <cstring>
#include <type_traits>

#include "plugins/cpu/quantized_tiles.h"
#include "plugins/cpu/vectors.h"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

using Ints = hn::RebindToSigned<Floats>;
using IntVector = hn::Vec<Ints>;

// The part of a tile that the registers hold at once.
inline constexpr int kVectors = kLanes == kTileColumns ? 1 : 2;
inline constexpr int kMostRows = kVectors == 1 ? 8 : kRegisterRows;

// Calls `body(first, size)` for groups of at most `kMost` rows, with the size as a constant. The
// groups are even, since a last one of few rows would wait for its own sums.
template <int kMost, typename Body>
HWY_INLINE void in_even_groups(int64_t rows, const Body& body, int64_t first = 0) {
  for (; rows - first > ((rows - first + kMost - 1) / kMost) * (kMost - 1); first += kMost)
    body(first, std::integral_constant<int, kMost>());
  if constexpr (kMost > 1) in_even_groups<kMost - 1>(rows, body, first);
}

HWY_INLINE IntVector load(const int32_t* values) { return hn::LoadU(Ints(), values); }
HWY_INLINE void store(IntVector vector, int32_t* values) { hn::StoreU(vector, Ints(), values); }

HWY_INLINE IntVector all_words(const void* word) {
  int32_t value = 0;
  std::memcpy(&value, word, sizeof value);
  return hn::Set(Ints(), value);
}

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
