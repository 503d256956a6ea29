// The types, constants and arithmetic of loop programs, as expressions of a C-like language.
//
// They mean what docs/ops.md says for every operand, so they leave nothing to C's undefined cases.
// The 16-bit floats are held as their bits, and need nothing of the device.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tenon/plugin.h"
#include "tenon/plugin/dialect.h"
#include "tenon/plugin/error.h"

namespace tenon::plugin {

// `pattern`, with the first of `values` for each $a, the second for each $b, and so on.
inline std::string substitute(std::string_view pattern,
                              std::initializer_list<std::string_view> values) {
  std::string text;
  for (size_t i = 0; i < pattern.size(); ++i) {
    text += pattern[i] == '$' ? values.begin()[pattern[++i] - 'a'] : pattern.substr(i, 1);
  }
  return text;
}

struct SourceType {
  enum Kind { kFloat, kSmallFloat, kSigned, kUnsigned, kBool };

  // Declines a type that the printer does not have.
  static SourceType of(TenonDType dtype) {
    // clang-format off
    switch (dtype) {
      case TENON_DT_FLOAT: return {"float", kFloat, 32};
      case TENON_DT_DOUBLE: return {"double", kFloat, 64};
      case TENON_DT_HALF: return {"f16", kSmallFloat, 16};
      case TENON_DT_BFLOAT16: return {"bf16", kSmallFloat, 16};
      case TENON_DT_INT8: return {"i8", kSigned, 8};
      case TENON_DT_INT16: return {"i16", kSigned, 16};
      case TENON_DT_INT32: return {"i32", kSigned, 32};
      case TENON_DT_INT64: return {"i64", kSigned, 64};
      case TENON_DT_UINT8: return {"u8", kUnsigned, 8};
      case TENON_DT_UINT16: return {"u16", kUnsigned, 16};
      case TENON_DT_UINT32: return {"u32", kUnsigned, 32};
      case TENON_DT_UINT64: return {"u64", kUnsigned, 64};
      case TENON_DT_BOOL: return {"flag", kBool, 8};
      default: decline_type(dtype);
    }
    // clang-format on
  }

  bool operator==(const SourceType&) const = default;
  bool is_integer() const { return kind == kSigned || kind == kUnsigned; }
  // The bits of an integer's or a bool's limits.
  uint64_t lowest() const { return kind == kSigned ? uint64_t{1} << (bits - 1) : 0; }
  uint64_t highest() const {
    return kind == kBool ? 1 : ~uint64_t{0} >> (64 - bits + (kind == kSigned ? 1 : 0));
  }

  std::string_view name;
  Kind kind;
  int bits;
};

// Operands must be names or other primary expressions, and may be evaluated more than once.
class ScalarSource {
 public:
  explicit ScalarSource(const Dialect& dialect) : dialect_(dialect) {}

  // What must come before the expressions that have been asked for so far.
  std::string definitions() const {
    std::string text = substitute(
        "$a"
        "typedef signed char i8;\ntypedef short i16;\ntypedef int i32;\ntypedef $b i64;\n"
        "typedef unsigned char u8, flag;\ntypedef unsigned short u16, f16, bf16;\n"
        "typedef unsigned int u32;\ntypedef unsigned $b u64;\n",
        {dialect_.preamble, dialect_.int64});
    for (const std::string& function : functions_) text.append(dialect_.function).append(function);
    return text;
  }

  // The value with the low bits of `bits`. No locale can change how it prints.
  std::string constant(SourceType type, uint64_t bits) const {
    char digits[16];
    const uint64_t own = bits & ~uint64_t{0} >> (64 - type.bits);
    const std::string_view hex(digits, std::to_chars(digits, digits + 16, own, 16).ptr);
    if (type.kind != SourceType::kFloat) return substitute("(($a)0x$bu)", {type.name, hex});
    return type.bits == 32 ? substitute("$a(0x$bu)", {dialect_.float_from_bits, hex})
                           : substitute("$a((i64)0x$bu)", {dialect_.double_from_bits, hex});
  }

  // What a reduction by `op` starts from.
  std::string identity(TenonLoopOp op, SourceType type) const {
    if (op == TENON_LOOP_ADD) return "0";
    if (op == TENON_LOOP_MUL) return "1";
    const bool is_min = op == TENON_LOOP_MIN;
    if (type.kind != SourceType::kFloat)
      return constant(type, is_min ? type.highest() : type.lowest());
    return constant(kFloat32, is_min ? 0x7f800000 : 0xff800000);
  }

  std::string cast(SourceType from, SourceType to, const std::string& x) {
    if (from == to) return x;
    if (from.kind == SourceType::kSmallFloat) {
      return cast(kFloat32, to, call(from.name == "f16" ? kFromHalf : kFromBFloat16, x));
    }
    if (to.kind == SourceType::kSmallFloat) {
      return call(to.name == "f16" ? kToHalf : kToBFloat16, rounded_to_odd(from, x));
    }
    if (to.kind == SourceType::kBool) return x + " != 0";
    if (from.kind != SourceType::kFloat || !to.is_integer())
      return substitute("($a)$b", {to.name, x});
    return substitute(
        "$a != $a ? 0 : $a <= ($b)$c ? $c : $a >= ($b)$d ? $d : ($e)$a",
        {x, from.name, constant(to, to.lowest()), constant(to, to.highest()), to.name});
  }

  // Any arithmetic but Cast and Select, on operands of `type`. An integer divided by 0 gives 0, and
  // reporting that is left to the caller.
  std::string arithmetic(TenonLoopOp op, SourceType type, std::string_view a,
                         std::string_view b = "") {
    std::string_view pattern =
        type.kind == SourceType::kFloat ? on_floats(op) : on_integers(op, type);
    if (pattern.empty()) pattern = comparison(op);
    if (pattern.empty() || type.kind == SourceType::kSmallFloat) {
      decline("no source for loop op " + std::to_string(op) + " on " + std::string(type.name));
    }
    if (op == TENON_LOOP_POW && type.is_integer()) define(kPower);
    return substitute(
        pattern, {a, b, type.name, type.bits == 64 ? "u64" : "u32", std::to_string(type.bits)});
  }

 private:
  static constexpr SourceType kFloat32{"float", SourceType::kFloat, 32};

  // In these patterns $a and $b are the operands, $c is their type, $d an unsigned type in which
  // they wrap, and $e their width.
  // clang-format off
  static std::string_view comparison(TenonLoopOp op) {
    switch (op) {
      case TENON_LOOP_EQUAL: return "$a == $b";
      case TENON_LOOP_LESS: return "$a < $b";
      case TENON_LOOP_LESS_EQUAL: return "$a <= $b";
      default: return "";
    }
  }

  static std::string_view on_floats(TenonLoopOp op) {
    switch (op) {
      case TENON_LOOP_NEG: return "-$a";
      case TENON_LOOP_ABS: return "fabs($a)";
      case TENON_LOOP_SIGN: return "$a > 0 ? 1 : $a < 0 ? -1 : $a";
      case TENON_LOOP_FLOOR: return "floor($a)";
      case TENON_LOOP_CEIL: return "ceil($a)";
      case TENON_LOOP_ROUND: return "rint($a)";
      case TENON_LOOP_SQRT: return "sqrt($a)";
      case TENON_LOOP_EXP: return "exp($a)";
      case TENON_LOOP_LOG: return "log($a)";
      // PoCL's never reaches 1, which GeluTanh's x * (1 + tanh) would magnify without bound.
      case TENON_LOOP_TANH: return "$a > 20 ? 1 : $a < -20 ? -1 : tanh($a)";
      case TENON_LOOP_ERF: return "erf($a)";
      case TENON_LOOP_SIN: return "sin($a)";
      case TENON_LOOP_COS: return "cos($a)";
      case TENON_LOOP_ADD: return "$a + $b";
      case TENON_LOOP_SUB: return "$a - $b";
      case TENON_LOOP_MUL: return "$a * $b";
      case TENON_LOOP_DIV: return "$a / $b";
      case TENON_LOOP_REM: return "fmod($a, $b)";
      case TENON_LOOP_POW: return "pow($a, $b)";
      case TENON_LOOP_MIN: return "$a != $a || $a < $b ? $a : $b";
      case TENON_LOOP_MAX: return "$a != $a || $a > $b ? $a : $b";
      default: return "";
    }
  }

  static std::string_view on_integers(TenonLoopOp op, SourceType type) {
    if (type.kind == SourceType::kSigned) {
      switch (op) {
        case TENON_LOOP_ABS: return "$a < 0 ? ($c)(0 - ($d)$a) : $a";
        case TENON_LOOP_SIGN: return "($a > 0) - ($a < 0)";
        case TENON_LOOP_DIV: return "$b == 0 ? 0 : $b == -1 ? ($c)(0 - ($d)$a) : $a / $b";
        case TENON_LOOP_REM: return "$b == 0 || $b == -1 ? 0 : $a % $b";
        case TENON_LOOP_POW: return "$b < 0 && $a != 1 && $a != -1 ? 0 : ($c)power($a, $b)";
        case TENON_LOOP_SHIFT_RIGHT: return "$a >> (($d)$b < $e ? $b : $e - 1)";
        default: break;
      }
    }
    switch (op) {
      case TENON_LOOP_NEG: return "($c)(0 - ($d)$a)";
      case TENON_LOOP_ABS: return "$a";
      case TENON_LOOP_SIGN: return "$a != 0";
      case TENON_LOOP_NOT: return type.kind == SourceType::kBool ? "$a == 0" : "($c)~$a";
      case TENON_LOOP_ADD: return "($c)(($d)$a + ($d)$b)";
      case TENON_LOOP_SUB: return "($c)(($d)$a - ($d)$b)";
      case TENON_LOOP_MUL: return "($c)(($d)$a * ($d)$b)";
      case TENON_LOOP_DIV: return "$b == 0 ? 0 : $a / $b";
      case TENON_LOOP_REM: return "$b == 0 ? 0 : $a % $b";
      case TENON_LOOP_POW: return "($c)power($a, $b)";
      case TENON_LOOP_MIN: return "$a < $b ? $a : $b";
      case TENON_LOOP_MAX: return "$a > $b ? $a : $b";
      case TENON_LOOP_AND: return "$a & $b";
      case TENON_LOOP_OR: return "$a | $b";
      case TENON_LOOP_XOR: return "$a ^ $b";
      case TENON_LOOP_SHIFT_LEFT: return "($d)$b < $e ? ($c)(($d)$a << $b) : 0";
      case TENON_LOOP_SHIFT_RIGHT: return "$b < $e ? $a >> $b : 0";
      default: return "";
    }
  }
  // clang-format on

  // In these functions $a makes a float of bits, and $b does the reverse.
  static constexpr std::string_view kPower = R"(u64 power(u64 base, u64 exponent) {
  u64 result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) result *= (exponent & 1) != 0 ? base : 1;
  return result;
}
)";
  static constexpr std::string_view kFromHalf = R"(float from_f16(u32 x) {
$c  const u32 size = x & 0x7fff;
  const u32 wide = size < 0x400 ? $b((float)size * $a(0x33800000u))
                                : (size << 13) + (size < 0x7c00 ? 0x38000000 : 0x70000000);
  return $a(wide | (x & 0x8000) << 16);
}
)";
  // Adding 0.5 rounds a small number to a multiple of 2^-24.
  static constexpr std::string_view kToHalf = R"(f16 to_f16(float x) {
$d  const u32 size = $b(x) & 0x7fffffff;
  u32 narrow = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
  if (size < 0x38800000) narrow = $b($a(size) + $a(0x3f000000u)) - 0x3f000000;
  if (size >= 0x47800000) narrow = size > 0x7f800000 ? 0x7e00 : 0x7c00;
  return (f16)(narrow | ($b(x) >> 16 & 0x8000));
}
)";
  static constexpr std::string_view kFromBFloat16 = R"(float from_bf16(u32 x) {
  return $a(x << 16);
}
)";
  static constexpr std::string_view kToBFloat16 = R"(bf16 to_bf16(float x) {
  const u32 bits = $b(x);
  return (bf16)(x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}
)";
  static constexpr std::string_view kOddFromDouble = R"(float odd_from_double(double x) {
  const float nearest = (float)x;
  if (nearest == x || x != x) return nearest;
  return $a(($b(nearest) - (fabs(nearest) > fabs(x) ? 1 : 0)) | 1);
}
)";
  static constexpr std::string_view kOddFromInteger = R"(float odd_from_integer(u64 x) {
  float scale = 1;
  for (; x >> 24 != 0; scale *= 2) x = x >> 1 | (x & 1);
  return (float)x * scale;
}
)";

  // A float whose last bit is set if it is inexact. Rounding that to 16 bits is rounding only once.
  std::string rounded_to_odd(SourceType from, const std::string& x) {
    if (from == kFloat32 || from.bits <= 16) return "(float)" + x;
    if (from.kind == SourceType::kFloat) return call(kOddFromDouble, x);
    if (from.kind == SourceType::kUnsigned) return call(kOddFromInteger, x);
    return substitute("$a < 0 ? -$b : $c",
                      {x, call(kOddFromInteger, "0 - (u64)" + x), call(kOddFromInteger, x)});
  }

  void define(std::string_view function) {
    std::string text = substitute(function, {dialect_.float_from_bits, dialect_.bits_of_float,
                                             dialect_.from_float16, dialect_.to_float16});
    if (std::ranges::count(functions_, text) == 0) functions_.push_back(std::move(text));
  }

  std::string call(std::string_view function, std::string_view argument) {
    define(function);
    const size_t name = function.find(' ') + 1;
    return substitute("$a($b)", {function.substr(name, function.find('(') - name), argument});
  }

  Dialect dialect_;
  std::vector<std::string> functions_;
};

}  // namespace tenon::plugin
