// Element types, with TensorFlow's numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "tenon/plugin.h"

namespace tenon {

enum class DType : int32_t {
  invalid = TENON_DT_INVALID,
  float32 = TENON_DT_FLOAT,
  float64 = TENON_DT_DOUBLE,
  int32 = TENON_DT_INT32,
  uint8 = TENON_DT_UINT8,
  int16 = TENON_DT_INT16,
  int8 = TENON_DT_INT8,
  string = TENON_DT_STRING,
  complex64 = TENON_DT_COMPLEX64,
  int64 = TENON_DT_INT64,
  bool_ = TENON_DT_BOOL,
  qint8 = TENON_DT_QINT8,
  quint8 = TENON_DT_QUINT8,
  qint32 = TENON_DT_QINT32,
  bfloat16 = TENON_DT_BFLOAT16,
  qint16 = TENON_DT_QINT16,
  quint16 = TENON_DT_QUINT16,
  uint16 = TENON_DT_UINT16,
  complex128 = TENON_DT_COMPLEX128,
  float16 = TENON_DT_HALF,
  resource = TENON_DT_RESOURCE,
  variant = TENON_DT_VARIANT,
  uint32 = TENON_DT_UINT32,
  uint64 = TENON_DT_UINT64,
  float8_e5m2 = TENON_DT_FLOAT8_E5M2,
  float8_e4m3fn = TENON_DT_FLOAT8_E4M3FN,
  float8_e4m3fnuz = TENON_DT_FLOAT8_E4M3FNUZ,
  float8_e4m3b11fnuz = TENON_DT_FLOAT8_E4M3B11FNUZ,
  float8_e5m2fnuz = TENON_DT_FLOAT8_E5M2FNUZ,
  int4 = TENON_DT_INT4,
  uint4 = TENON_DT_UINT4,
  int2 = TENON_DT_INT2,
  uint2 = TENON_DT_UINT2,
  float4_e2m1fn = TENON_DT_FLOAT4_E2M1FN,
};

enum class DTypeClass { kFloating, kSigned, kUnsigned, kBoolean, kComplex, kQuantized, kOpaque };

struct DTypeInfo {
  DType dtype;
  std::string_view name;  // as in TensorFlow's Python API
  int bits;               // 0 for a type with no flat form
  DTypeClass kind;
  int onnx;                // ONNX's TensorProto.DataType; 0 if it has none
  std::string_view numpy;  // NumPy's type code, such as "f4"; empty if it has none
};

// Every type, in the order of their numbers, starting with `invalid`.
std::span<const DTypeInfo> dtypes();

// An unknown number gives the row of `invalid`.
const DTypeInfo& info(DType dtype);

std::optional<DType> dtype_from_name(std::string_view name);

inline std::string_view name(DType dtype) { return info(dtype).name; }
inline bool is_floating(DType dtype) { return info(dtype).kind == DTypeClass::kFloating; }
inline bool is_integer(DType dtype) {
  return info(dtype).kind == DTypeClass::kSigned || info(dtype).kind == DTypeClass::kUnsigned;
}

// The type whose elements are `T`.
template <typename T>
inline constexpr DType dtype_of = DType::invalid;
template <>
inline constexpr DType dtype_of<float> = DType::float32;
template <>
inline constexpr DType dtype_of<double> = DType::float64;
template <>
inline constexpr DType dtype_of<int8_t> = DType::int8;
template <>
inline constexpr DType dtype_of<int16_t> = DType::int16;
template <>
inline constexpr DType dtype_of<int32_t> = DType::int32;
template <>
inline constexpr DType dtype_of<int64_t> = DType::int64;
template <>
inline constexpr DType dtype_of<uint8_t> = DType::uint8;
template <>
inline constexpr DType dtype_of<uint16_t> = DType::uint16;
template <>
inline constexpr DType dtype_of<uint32_t> = DType::uint32;
template <>
inline constexpr DType dtype_of<uint64_t> = DType::uint64;
template <>
inline constexpr DType dtype_of<bool> = DType::bool_;

}  // namespace tenon
