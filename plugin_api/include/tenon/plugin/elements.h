// Reads, writes and converts elements of every numeric type, packed and complex ones included.
#pragma once

#include <bit>
#include <complex>
#include <cstdint>
#include <type_traits>

#include "tenon/plugin/scalar.h"

namespace tenon::plugin {

using Float8E5M2 = SmallFloat<5, 2>;
using Float8E4M3FN = SmallFloat<4, 3, Specials::kNan>;
using Float8E4M3FNUZ = SmallFloat<4, 3, Specials::kUnsignedZero, 8>;
using Float8E4M3B11FNUZ = SmallFloat<4, 3, Specials::kUnsignedZero, 11>;
using Float8E5M2FNUZ = SmallFloat<5, 2, Specials::kUnsignedZero, 16>;
using Float4E2M1FN = SmallFloat<2, 1, Specials::kNone>;

// An integer of under 8 bits, for storage.
template <int kWidth, bool kSigned>
struct SmallInt {
  static constexpr int kBits = kWidth;
  static constexpr int kMin = kSigned ? -(1 << (kBits - 1)) : 0;
  static constexpr int kMax = kMin + (1 << kBits) - 1;

  int value() const { return bits > kMax ? bits - (1 << kBits) : bits; }

  uint8_t bits = 0;
};

template <typename T>
concept IsSmallInt = requires {
  T::kMin;
};
template <typename T>
concept IsComplex = std::is_same_v<T, std::complex<typename T::value_type>>;
template <typename T>
concept IsPacked = (T::kBits < 8);
template <typename T>
concept IsInteger = std::is_integral_v<T> || IsSmallInt<T>;

// `convert` for all these types. A complex number becomes a real one by losing its imaginary part.
template <typename To, typename From>
To convert_element(From value) {
  if constexpr (IsSmallInt<From>) {
    return convert_element<To>(value.value());
  } else if constexpr (IsComplex<From> && IsComplex<To>) {
    return To(value);
  } else if constexpr (IsComplex<From>) {
    return convert_element<To>(value.real());
  } else if constexpr (IsComplex<To>) {
    return To(convert<typename To::value_type>(value));
  } else if constexpr (IsSmallInt<To>) {
    auto whole = convert<int64_t>(value);
    if constexpr (!IsInteger<From>) whole = std::clamp<int64_t>(whole, To::kMin, To::kMax);
    return To{static_cast<uint8_t>(whole & ((1 << To::kBits) - 1))};
  } else {
    return convert<To>(value);
  }
}

// Element `index` of an array of `bits`-bit codes, where `bits` divides 8.
inline uint8_t load_packed(const void* data, int64_t index, int bits) {
  return static_cast<const uint8_t*>(data)[index * bits / 8] >> (index * bits % 8) &
         ((1 << bits) - 1);
}

// It rewrites the whole byte, so threads must not share one.
inline void store_packed(void* data, int64_t index, int bits, uint8_t code) {
  uint8_t& byte = static_cast<uint8_t*>(data)[index * bits / 8];
  const int64_t shift = index * bits % 8;
  byte = (byte & ~(((1 << bits) - 1) << shift)) | code << shift;
}

// Zeroes the bits after the last of `count` packed elements, so that equal arrays have equal bytes.
inline void clear_padding(void* data, int64_t count, int bits) {
  for (int64_t index = count; index * bits % 8 != 0; ++index) store_packed(data, index, bits, 0);
}

template <typename T>
T load_element(const void* data, int64_t index) {
  if constexpr (IsPacked<T>) {
    return std::bit_cast<T>(load_packed(data, index, T::kBits));
  } else {
    return static_cast<const T*>(data)[index];
  }
}

template <typename T>
void store_element(void* data, int64_t index, T value) {
  if constexpr (IsPacked<T>) {
    store_packed(data, index, T::kBits, std::bit_cast<uint8_t>(value));
  } else {
    static_cast<T*>(data)[index] = value;
  }
}

// `visit_scalar_type` for every numeric type. A quantised one is visited as its plain integer.
template <typename Visitor>
bool visit_element_type(TenonDType dtype, const Visitor& visitor) {
  const auto visit = [&](auto zero) {
    visitor(zero);
    return true;
  };
  // clang-format off
  switch (dtype) {
    case TENON_DT_COMPLEX64: return visit(std::complex<float>());
    case TENON_DT_COMPLEX128: return visit(std::complex<double>());
    case TENON_DT_QINT8: return visit(int8_t{});
    case TENON_DT_QUINT8: return visit(uint8_t{});
    case TENON_DT_QINT16: return visit(int16_t{});
    case TENON_DT_QUINT16: return visit(uint16_t{});
    case TENON_DT_QINT32: return visit(int32_t{});
    case TENON_DT_FLOAT8_E5M2: return visit(Float8E5M2());
    case TENON_DT_FLOAT8_E4M3FN: return visit(Float8E4M3FN());
    case TENON_DT_FLOAT8_E4M3FNUZ: return visit(Float8E4M3FNUZ());
    case TENON_DT_FLOAT8_E4M3B11FNUZ: return visit(Float8E4M3B11FNUZ());
    case TENON_DT_FLOAT8_E5M2FNUZ: return visit(Float8E5M2FNUZ());
    case TENON_DT_FLOAT4_E2M1FN: return visit(Float4E2M1FN());
    case TENON_DT_INT4: return visit(SmallInt<4, true>());
    case TENON_DT_UINT4: return visit(SmallInt<4, false>());
    case TENON_DT_INT2: return visit(SmallInt<2, true>());
    case TENON_DT_UINT2: return visit(SmallInt<2, false>());
    default: return visit_scalar_type(dtype, visitor);
  }
  // clang-format on
}

}  // namespace tenon::plugin
