#include "tenon/dtype.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/nearest.h"

namespace tenon {
namespace {

// What each type of the ABI's table is called elsewhere: X(NAME, Python, C++, ONNX, DLPack, NumPy).
#define TENON_COUNTERPARTS(X)                                                 \
  X(FLOAT, "float32", "float", 1, 2, "f4")                                    \
  X(DOUBLE, "float64", "double", 11, 2, "f8")                                 \
  X(INT32, "int32", "int32", 6, 0, "i4")                                      \
  X(UINT8, "uint8", "uint8", 2, 1, "u1")                                      \
  X(INT16, "int16", "int16", 5, 0, "i2")                                      \
  X(INT8, "int8", "int8", 3, 0, "i1")                                         \
  X(STRING, "string", "string", 8, -1, "")                                    \
  X(COMPLEX64, "complex64", "complex64", 14, 5, "c8")                         \
  X(INT64, "int64", "int64", 7, 0, "i8")                                      \
  X(BOOL, "bool", "bool", 9, 6, "b1")                                         \
  X(QINT8, "qint8", "qint8", 0, -1, "")                                       \
  X(QUINT8, "quint8", "quint8", 0, -1, "")                                    \
  X(QINT32, "qint32", "qint32", 0, -1, "")                                    \
  X(BFLOAT16, "bfloat16", "bfloat16", 16, 4, "")                              \
  X(QINT16, "qint16", "qint16", 0, -1, "")                                    \
  X(QUINT16, "quint16", "quint16", 0, -1, "")                                 \
  X(UINT16, "uint16", "uint16", 4, 1, "u2")                                   \
  X(COMPLEX128, "complex128", "complex128", 15, 5, "c16")                     \
  X(HALF, "float16", "half", 10, 2, "f2")                                     \
  X(RESOURCE, "resource", "resource", 0, -1, "")                              \
  X(VARIANT, "variant", "variant", 0, -1, "")                                 \
  X(UINT32, "uint32", "uint32", 12, 1, "u4")                                  \
  X(UINT64, "uint64", "uint64", 13, 1, "u8")                                  \
  X(FLOAT8_E5M2, "float8_e5m2", "float8_e5m2", 19, 12, "")                    \
  X(FLOAT8_E4M3FN, "float8_e4m3fn", "float8_e4m3fn", 17, 10, "")              \
  X(FLOAT8_E4M3FNUZ, "float8_e4m3fnuz", "float8_e4m3fnuz", 18, 11, "")        \
  X(FLOAT8_E4M3B11FNUZ, "float8_e4m3b11fnuz", "float8_e4m3b11fnuz", 0, 9, "") \
  X(FLOAT8_E5M2FNUZ, "float8_e5m2fnuz", "float8_e5m2fnuz", 20, 13, "")        \
  X(INT4, "int4", "int4", 22, 0, "")                                          \
  X(UINT4, "uint4", "uint4", 21, 1, "")                                       \
  X(INT2, "int2", "int2", 26, 0, "")                                          \
  X(UINT2, "uint2", "uint2", 25, 1, "")                                       \
  X(FLOAT4_E2M1FN, "float4_e2m1fn", "float4_e2m1fn", 23, 17, "")

// The ABI's table spells the classes in capitals.
constexpr DTypeClass kClassFLOATING = DTypeClass::kFloating;
constexpr DTypeClass kClassSIGNED = DTypeClass::kSigned;
constexpr DTypeClass kClassUNSIGNED = DTypeClass::kUnsigned;
constexpr DTypeClass kClassBOOLEAN = DTypeClass::kBoolean;
constexpr DTypeClass kClassCOMPLEX = DTypeClass::kComplex;
constexpr DTypeClass kClassQUANTIZED = DTypeClass::kQuantized;
constexpr DTypeClass kClassOPAQUE = DTypeClass::kOpaque;

#define TENON_FACTS(NAME, number, bits, kind) \
  constexpr int kBitsOf##NAME = (bits);       \
  constexpr DTypeClass kClassOf##NAME = kClass##kind;
TENON_DTYPES(TENON_FACTS)

#define TENON_BASE_ROW(NAME, python, cc, ...) \
  DTypeInfo{DT_##NAME, python, cc, "DT_" #NAME, kBitsOf##NAME, kClassOf##NAME, __VA_ARGS__},
#define TENON_REF_ROW(NAME, python, cc, ...)                                 \
  DTypeInfo{DT_##NAME##_REF, python "_ref",  cc "_ref",  "DT_" #NAME "_REF", \
            kBitsOf##NAME,   kClassOf##NAME, __VA_ARGS__},

constexpr std::array kTable = {
    DTypeInfo{DT_INVALID, "invalid", "INVALID", "DT_INVALID", 0, kClassOPAQUE, 0, -1, ""},
    TENON_COUNTERPARTS(TENON_BASE_ROW) TENON_COUNTERPARTS(TENON_REF_ROW)};
constexpr size_t kNumBaseTypes = kTable.size() / 2;

// `info` relies on this order.
static_assert(std::ranges::is_sorted(kTable, {}, &DTypeInfo::dtype));
static_assert(as_datatype_enum(kTable[kNumBaseTypes].dtype) == kNumBaseTypes);

}  // namespace

std::span<const DTypeInfo> dtypes() { return kTable; }

const DTypeInfo& info(DType dtype) {
  const auto number = static_cast<size_t>(base_dtype(dtype));
  if (number > kNumBaseTypes) return kTable[0];
  return kTable[is_ref(dtype) ? number + kNumBaseTypes : number];
}

StatusOr<DType> as_dtype(std::string_view name) {
  if (name == "TF_COMPLEX") return DType::complex64;
  const std::string spelled = name.starts_with("TF_") ? cat("DT_", name.substr(3)) : cat(name);
  for (const DTypeInfo& type : kTable) {
    if (spelled == type.name || spelled == type.cc_name || spelled == type.enum_name) {
      return type.dtype;
    }
  }
  return absl::InvalidArgumentError(
      cat("there is no type named '", name, "'", did_you_mean(name, kTable, &DTypeInfo::name)));
}

StatusOr<DType> as_dtype(int number) {
  const auto dtype = static_cast<DType>(number);
  if (info(dtype).dtype == dtype) return dtype;
  return absl::InvalidArgumentError(cat("there is no type with the number ", number));
}

}  // namespace tenon
