// Element types, with TensorFlow's numbers.
#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "tenon/plugin.h"
#include "tenon/status.h"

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

// So that `tenon::float32` reads as in Python. `string` and `variant` would clash with std's.
using DType::bfloat16, DType::bool_, DType::complex128, DType::complex64, DType::float16,
    DType::float32, DType::float4_e2m1fn, DType::float64, DType::float8_e4m3b11fnuz,
    DType::float8_e4m3fn, DType::float8_e4m3fnuz, DType::float8_e5m2, DType::float8_e5m2fnuz,
    DType::int16, DType::int2, DType::int32, DType::int4, DType::int64, DType::int8, DType::qint16,
    DType::qint32, DType::qint8, DType::quint16, DType::quint8, DType::resource, DType::uint16,
    DType::uint2, DType::uint32, DType::uint4, DType::uint64, DType::uint8;

// The names in TensorFlow's C++ API: DT_FLOAT, DT_FLOAT_REF and so on.
inline constexpr DType DT_INVALID = DType::invalid;
#define TENON_CONSTANTS(NAME, number, bits, kind)                        \
  inline constexpr auto DT_##NAME = static_cast<DType>(TENON_DT_##NAME); \
  inline constexpr auto DT_##NAME##_REF = static_cast<DType>(TENON_DT_##NAME##_REF);
TENON_DTYPES(TENON_CONSTANTS)
#undef TENON_CONSTANTS

enum class DTypeClass { kFloating, kSigned, kUnsigned, kBoolean, kComplex, kQuantized, kOpaque };

// The row of a _REF type is that of its base, but for the number and the names.
struct DTypeInfo {
  // Bytes for one element, as TensorFlow counts them. Tensors here pack the types under 8 bits.
  int size() const { return (bits + 7) / 8; }

  DType dtype;
  std::string_view name;       // as in TensorFlow's Python API: "float32"
  std::string_view cc_name;    // as its C++ API prints it: "float"
  std::string_view enum_name;  // "DT_FLOAT"
  int bits;                    // 0 for a type with no flat form
  DTypeClass kind;
  int onnx;                // ONNX's TensorProto.DataType; 0 if it has none
  int dlpack;              // DLPack's type code, to go with `bits`; -1 if it has none
  std::string_view numpy;  // NumPy's type code, such as "f4"; empty if NumPy itself has none
};

// `invalid`, the base types and their _REF forms, in the order of their numbers.
std::span<const DTypeInfo> dtypes();

// An unknown number gives the row of `invalid`.
const DTypeInfo& info(DType dtype);

// By any of a type's three names, with TF_ or DT_, or by its number. INVALID_ARGUMENT if there is
// no such type.
StatusOr<DType> as_dtype(std::string_view name);
StatusOr<DType> as_dtype(int number);

constexpr int as_datatype_enum(DType dtype) { return static_cast<int>(dtype); }

// A _REF type stands for a mutable tensor in a TensorFlow 1 graph. No tensor here has one.
constexpr bool is_ref(DType dtype) { return as_datatype_enum(dtype) > TENON_DT_REF_OFFSET; }
constexpr DType base_dtype(DType dtype) {
  return is_ref(dtype) ? static_cast<DType>(as_datatype_enum(dtype) - TENON_DT_REF_OFFSET) : dtype;
}
constexpr DType ref_dtype(DType dtype) {
  if (dtype == DType::invalid) return dtype;
  return static_cast<DType>(as_datatype_enum(base_dtype(dtype)) + TENON_DT_REF_OFFSET);
}
// The type of a complex number's parts; any other type itself.
constexpr DType real_dtype(DType dtype) {
  if (base_dtype(dtype) == DType::complex64) return DType::float32;
  return base_dtype(dtype) == DType::complex128 ? DType::float64 : dtype;
}

inline std::string_view name(DType dtype) { return info(dtype).name; }
inline bool is_floating(DType dtype) { return info(dtype).kind == DTypeClass::kFloating; }
inline bool is_complex(DType dtype) { return info(dtype).kind == DTypeClass::kComplex; }
inline bool is_quantized(DType dtype) { return info(dtype).kind == DTypeClass::kQuantized; }
// As in TensorFlow, the quantised types do not count.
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
template <>
inline constexpr DType dtype_of<std::complex<float>> = DType::complex64;
template <>
inline constexpr DType dtype_of<std::complex<double>> = DType::complex128;

// The type of an op's attribute: TensorFlow's TF_AttrType.
enum class AttrType : int32_t {
#define TENON_ENUMERATOR(NAME, number) NAME = (number),
  TENON_ATTR_TYPES(TENON_ENUMERATOR)
#undef TENON_ENUMERATOR
};

}  // namespace tenon
