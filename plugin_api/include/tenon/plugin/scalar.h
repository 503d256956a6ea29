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

// A 16-bit IEEE-style float, for storage. Conversion to it rounds to nearest, ties to even.
template <int kExponentBits>
class Float16 {
 public:
  Float16() = default;

  explicit Float16(double value) : bits_(std::signbit(value) ? kSign : 0) {
    if (std::isnan(value)) {
      bits_ |= kInfinity | (1 << (kMantissaBits - 1));
      return;
    }
    const double magnitude = std::fabs(value);
    const int exponent = std::clamp(std::ilogb(magnitude), kMinExponent, kBias + 1);
    // The leading 1 of a normal number carries into the exponent, as does rounding up.
    const double steps = std::nearbyint(std::ldexp(magnitude, kMantissaBits - exponent));
    const double code = ((exponent - kMinExponent) << kMantissaBits) + steps;
    bits_ |= static_cast<uint16_t>(std::min<double>(code, kInfinity));
  }

  explicit operator double() const {
    const int code = bits_ & ~kSign;
    const int exponent = std::max(code >> kMantissaBits, 1) - 1;
    double magnitude =
        std::ldexp(code - (exponent << kMantissaBits), exponent + kMinExponent - kMantissaBits);
    if (code == kInfinity) magnitude = std::numeric_limits<double>::infinity();
    if (code > kInfinity) magnitude = std::numeric_limits<double>::quiet_NaN();
    return (bits_ & kSign) != 0 ? -magnitude : magnitude;
  }

 private:
  static constexpr int kMantissaBits = 15 - kExponentBits;
  static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  static constexpr int kMinExponent = 1 - kBias;
  static constexpr int kSign = 0x8000;
  static constexpr int kInfinity = ((1 << kExponentBits) - 1) << kMantissaBits;

  uint16_t bits_ = 0;
};

using Half = Float16<5>;
using BFloat16 = Float16<8>;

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

// X(dtype, C++ type), for each type that has arithmetic.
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
