// The C++ types of tensor elements, and conversions between them.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "tenon/plugin.h"

namespace tenon::plugin {

// What a float format spends codes on, besides finite numbers.
enum class Specials {
  kIeee,          // infinities and NaNs, at the largest exponent
  kNan,           // NaN, with all bits set; an overflow gives NaN
  kUnsignedZero,  // NaN, in the place of -0; an overflow gives NaN
  kNone,          // an overflow gives the largest number, and NaN gives 0
};

// A float of 16 bits or fewer, for storage. Conversion to it rounds to nearest, ties to even.
template <int kExponentBits, int kMantissaBits, Specials kSpecials = Specials::kIeee,
          int kBias = (1 << (kExponentBits - 1)) - 1>
class SmallFloat {
 public:
  static constexpr int kBits = 1 + kExponentBits + kMantissaBits;

  SmallFloat() = default;
  explicit SmallFloat(double value) : bits_(encode(value)) {}

  explicit operator double() const {
    const int code = bits_ & (kSign - 1);
    const int exponent = std::max(code >> kMantissaBits, 1) - 1;
    double magnitude =
        std::ldexp(code - (exponent << kMantissaBits), exponent + kMinExponent - kMantissaBits);
    if (code > kLargest || (kSpecials == Specials::kUnsignedZero && bits_ == kSign)) {
      const bool infinite = kSpecials == Specials::kIeee && code == kLargest + 1;
      magnitude = infinite ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    }
    return (bits_ & kSign) != 0 ? -magnitude : magnitude;
  }

 private:
  static constexpr int kMinExponent = 1 - kBias;
  static constexpr int kSign = 1 << (kBits - 1);
  // The code of the largest finite number.
  static constexpr int kLargest = kSign - 1 - (kSpecials == Specials::kNan ? 1 : 0) -
                                  (kSpecials == Specials::kIeee ? 1 << kMantissaBits : 0);

  static int encode(double value) {
    const int sign = std::signbit(value) ? kSign : 0;
    if (std::isnan(value)) {
      if (kSpecials == Specials::kNone) return 0;
      if (kSpecials == Specials::kUnsignedZero) return kSign;
      return sign | (kLargest + 1) | (1 << (kMantissaBits - 1));
    }
    const double magnitude = std::fabs(value);
    const int exponent =
        std::clamp(std::ilogb(magnitude), kMinExponent, kMinExponent + (1 << kExponentBits));
    // The leading 1 of a normal number carries into the exponent, as does rounding up.
    const double steps = std::nearbyint(std::ldexp(magnitude, kMantissaBits - exponent));
    const double unbounded = ((exponent - kMinExponent) << kMantissaBits) + steps;
    const int code = static_cast<int>(
        std::min<double>(unbounded, kSpecials == Specials::kNone ? kLargest : kLargest + 1));
    return kSpecials == Specials::kUnsignedZero && code == 0 ? 0 : sign | code;
  }

  std::conditional_t<(kBits > 8), uint16_t, uint8_t> bits_ = 0;
};

using Half = SmallFloat<5, 10>;
using BFloat16 = SmallFloat<8, 7>;

// The Cast op on one element. A float becomes an integer by truncating and saturating, and NaN
// becomes 0. An integer becomes a narrower one by wrapping.
template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_class_v<From>) {
    return convert<To>(static_cast<double>(value));
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<double>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    return static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

// X(dtype, C++ type), for the types that devices commonly compute in. elements.h has the rest.
#define TENON_SCALAR_TYPES(X)                     \
  X(TENON_DT_FLOAT, float)                        \
  X(TENON_DT_DOUBLE, double)                      \
  X(TENON_DT_HALF, ::tenon::plugin::Half)         \
  X(TENON_DT_BFLOAT16, ::tenon::plugin::BFloat16) \
  X(TENON_DT_INT8, int8_t)                        \
  X(TENON_DT_INT16, int16_t)                      \
  X(TENON_DT_INT32, int32_t)                      \
  X(TENON_DT_INT64, int64_t)                      \
  X(TENON_DT_UINT8, uint8_t)                      \
  X(TENON_DT_UINT16, uint16_t)                    \
  X(TENON_DT_UINT32, uint32_t)                    \
  X(TENON_DT_UINT64, uint64_t)                    \
  X(TENON_DT_BOOL, bool)

// Calls `visitor` with a zero of the C++ type for `dtype`. False if there is no such type.
template <typename Visitor>
bool visit_scalar_type(TenonDType dtype, const Visitor& visitor) {
  switch (dtype) {
#define TENON_CASE(code, Type)             \
  case code:                               \
    visitor(std::type_identity_t<Type>{}); \
    return true;
    TENON_SCALAR_TYPES(TENON_CASE)
#undef TENON_CASE
    default:
      return false;
  }
}

// The size of an element in bits; 0 for a type with no flat form.
constexpr int bit_width(TenonDType dtype) {
#define TENON_WIDTH(NAME, number, bits, kind) \
  if (dtype == (number)) return bits;
  TENON_DTYPES(TENON_WIDTH)
#undef TENON_WIDTH
  return 0;
}

}  // namespace tenon::plugin
