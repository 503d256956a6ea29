#include "tenon/dtype.h"

#include <array>

namespace tenon {
namespace {

// The ABI's table spells the classes in capitals.
constexpr DTypeClass kClassFLOATING = DTypeClass::kFloating;
constexpr DTypeClass kClassSIGNED = DTypeClass::kSigned;
constexpr DTypeClass kClassUNSIGNED = DTypeClass::kUnsigned;
constexpr DTypeClass kClassBOOLEAN = DTypeClass::kBoolean;
constexpr DTypeClass kClassCOMPLEX = DTypeClass::kComplex;
constexpr DTypeClass kClassQUANTIZED = DTypeClass::kQuantized;
constexpr DTypeClass kClassOPAQUE = DTypeClass::kOpaque;

// Joins a type's names elsewhere to its size and class in the ABI's table.
constexpr DTypeInfo row(DType dtype, std::string_view name, int onnx = 0,
                        std::string_view numpy = "") {
#define TENON_ROW(NAME, number, bits, kind) \
  if (dtype == static_cast<DType>(number)) return {dtype, name, bits, kClass##kind, onnx, numpy};
  TENON_DTYPES(TENON_ROW)
#undef TENON_ROW
  return {dtype, name, 0, DTypeClass::kOpaque, onnx, numpy};
}

constexpr std::array kTable = {
    row(DType::invalid, "invalid"),
    row(DType::float32, "float32", 1, "f4"),
    row(DType::float64, "float64", 11, "f8"),
    row(DType::int32, "int32", 6, "i4"),
    row(DType::uint8, "uint8", 2, "u1"),
    row(DType::int16, "int16", 5, "i2"),
    row(DType::int8, "int8", 3, "i1"),
    row(DType::string, "string", 8),
    row(DType::complex64, "complex64", 14, "c8"),
    row(DType::int64, "int64", 7, "i8"),
    row(DType::bool_, "bool", 9, "b1"),
    row(DType::qint8, "qint8"),
    row(DType::quint8, "quint8"),
    row(DType::qint32, "qint32"),
    row(DType::bfloat16, "bfloat16", 16),
    row(DType::qint16, "qint16"),
    row(DType::quint16, "quint16"),
    row(DType::uint16, "uint16", 4, "u2"),
    row(DType::complex128, "complex128", 15, "c16"),
    row(DType::float16, "float16", 10, "f2"),
    row(DType::resource, "resource"),
    row(DType::variant, "variant"),
    row(DType::uint32, "uint32", 12, "u4"),
    row(DType::uint64, "uint64", 13, "u8"),
    row(DType::float8_e5m2, "float8_e5m2", 19),
    row(DType::float8_e4m3fn, "float8_e4m3fn", 17),
    row(DType::float8_e4m3fnuz, "float8_e4m3fnuz", 18),
    row(DType::float8_e4m3b11fnuz, "float8_e4m3b11fnuz"),
    row(DType::float8_e5m2fnuz, "float8_e5m2fnuz", 20),
    row(DType::int4, "int4", 22),
    row(DType::uint4, "uint4", 21),
    row(DType::int2, "int2", 26),
    row(DType::uint2, "uint2", 25),
    row(DType::float4_e2m1fn, "float4_e2m1fn", 23),
};

}  // namespace

std::span<const DTypeInfo> dtypes() { return kTable; }

const DTypeInfo& info(DType dtype) {
  const auto number = static_cast<size_t>(dtype);
  return kTable[number < kTable.size() ? number : 0];
}

std::optional<DType> dtype_from_name(std::string_view name) {
  for (const DTypeInfo& type : dtypes().subspan(1)) {
    if (type.name == name) return type.dtype;
  }
  return std::nullopt;
}

}  // namespace tenon
