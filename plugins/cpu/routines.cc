// Portable routines for every type that C++ has, left to the compiler to vectorise.
#include "plugins/cpu/routines.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <limits>

#include "tenon/plugin/error.h"
#include "tenon/plugin/scalar.h"

namespace tenon::cpu {
namespace {

template <typename T>
concept Integer = std::integral<T> && !std::same_as<T, bool>;

// Integers wrap, which only unsigned arithmetic of at least an int's width is allowed to do.
template <typename T>
auto wrapping(T x) {
  if constexpr (Integer<T>) {
    return static_cast<std::make_unsigned_t<decltype(x + 0)>>(+x);
  } else {
    return x;
  }
}

template <typename T>
T negate(T x) {
  return static_cast<T>(-wrapping(x));
}

template <Integer T>
bool is_minus_one(T x) {
  return std::is_signed_v<T> && x == static_cast<T>(-1);
}

template <Integer T>
T integer_power(T base, T exponent) {
  if (exponent < T{}) {
    if (is_minus_one(base)) return (exponent & 1) != 0 ? base : 1;
    return base == 1 ? 1 : 0;
  }
  auto result = wrapping(T{1});
  for (auto square = wrapping(base); exponent != 0; exponent /= 2, square *= square) {
    if ((exponent & 1) != 0) result *= square;
  }
  return static_cast<T>(result);
}

template <Integer T>
bool is_shift_in_range(T count) {
  return static_cast<std::make_unsigned_t<T>>(count) < sizeof(T) * 8;
}

template <typename T, typename Function>
void map_unary(const void* const* args, void* out, int64_t count) {
  using Result = decltype(Function{}(T{}));
  const auto* x = static_cast<const T*>(args[0]);
  for (int64_t i = 0; i < count; ++i) static_cast<Result*>(out)[i] = Function{}(x[i]);
}

template <typename T, typename Function>
void map_binary(const void* const* args, void* out, int64_t count) {
  using Result = decltype(Function{}(T{}, T{}));
  const auto* a = static_cast<const T*>(args[0]);
  const auto* b = static_cast<const T*>(args[1]);
  for (int64_t i = 0; i < count; ++i) static_cast<Result*>(out)[i] = Function{}(a[i], b[i]);
}

// The routine that applies a lambda without captures to elements of type T.
template <typename T, typename Function>
Routine routine(Function /*function*/) {
  if constexpr (std::invocable<Function, T>) {
    return map_unary<T, Function>;
  } else {
    return map_binary<T, Function>;
  }
}

template <typename T>
void select(const void* const* args, void* out, int64_t count) {
  const auto* condition = static_cast<const uint8_t*>(args[0]);
  const auto* a = static_cast<const T*>(args[1]);
  const auto* b = static_cast<const T*>(args[2]);
  for (int64_t i = 0; i < count; ++i) {
    const T yes = a[i];
    const T no = b[i];
    static_cast<T*>(out)[i] = condition[i] != 0 ? yes : no;
  }
}

// The casts between float32 and the 16-bit floats, on their bits. A model's weights take them at
// load, and the general conversion does not vectorise.

constexpr uint32_t kFloatInfinity = 0x7f800000;
// The difference between the exponent biases of float32 and float16, and the smallest normal
// float16.
constexpr uint32_t kRebias = 112U << 23;
constexpr uint32_t kSmallestHalf = 113U << 23;

uint32_t bits_of(float x) { return std::bit_cast<uint32_t>(x); }
float float_of(uint32_t bits) { return std::bit_cast<float>(bits); }

// A blend, since the compiler would make a branch of an operand that is a float operation.
uint32_t pick(bool condition, uint32_t a, uint32_t b) {
  const uint32_t mask = condition ? ~0U : 0;
  return (a & mask) | (b & ~mask);
}

// Drops the low bits, to nearest with ties to even.
uint32_t round_off(uint32_t bits, int count) {
  return (bits + (1U << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

float from_half(uint16_t half) {
  const uint32_t size = (half & 0x7fffU) << 13;
  const uint32_t denormal = bits_of(float_of(size + kSmallestHalf) - float_of(kSmallestHalf));
  const uint32_t normal = size + (size >= 31U << 23 ? 2 * kRebias : kRebias);
  return float_of(pick(size < 1U << 23, denormal, normal) | (half & 0x8000U) << 16);
}

uint16_t to_half(float x) {
  const uint32_t size = bits_of(std::abs(x));
  // The last bit of 0.5 is worth as much as that of a denormal float16.
  const uint32_t denormal = bits_of(std::abs(x) + 0.5F) - bits_of(0.5F);
  const uint32_t normal = std::min(round_off(size - kRebias, 13), 0x7c00U);
  const uint32_t number = pick(size < kSmallestHalf, denormal, normal);
  return pick(size > kFloatInfinity, 0x7e00, number) | (bits_of(x) >> 16 & 0x8000);
}

uint16_t to_bfloat16(float x) {
  return pick(bits_of(std::abs(x)) > kFloatInfinity, bits_of(x) >> 16 | 0x40,
              round_off(bits_of(x), 16));
}

Routine narrow_float_cast(TenonDType from, TenonDType to) {
  if (from == TENON_DT_FLOAT && to == TENON_DT_HALF)
    return routine<float>([](float x) { return to_half(x); });
  if (from == TENON_DT_FLOAT && to == TENON_DT_BFLOAT16)
    return routine<float>([](float x) { return to_bfloat16(x); });
  if (from == TENON_DT_HALF && to == TENON_DT_FLOAT)
    return routine<uint16_t>([](uint16_t x) { return from_half(x); });
  if (from == TENON_DT_BFLOAT16 && to == TENON_DT_FLOAT)
    return routine<uint16_t>([](uint16_t x) { return float_of(uint32_t{x} << 16); });
  return nullptr;
}

// The four ops that also reduce.

template <typename T>
struct Sum {
  static constexpr T kIdentity = 0;
  T operator()(T a, T b) const { return static_cast<T>(wrapping(a) + wrapping(b)); }
};

template <typename T>
struct Product {
  static constexpr T kIdentity = 1;
  T operator()(T a, T b) const { return static_cast<T>(wrapping(a) * wrapping(b)); }
};

template <typename T>
struct Least {
  using Limits = std::numeric_limits<T>;
  static constexpr T kIdentity = Limits::has_infinity ? Limits::infinity() : Limits::max();
  T operator()(T a, T b) const { return a < b || std::isnan(a) ? a : b; }
};

template <typename T>
struct Greatest {
  using Limits = std::numeric_limits<T>;
  static constexpr T kIdentity = Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  T operator()(T a, T b) const { return a > b || std::isnan(a) ? a : b; }
};

template <std::floating_point T>
Routine float_routine(TenonLoopOp op) {
  switch (op) {
    case TENON_LOOP_ABS:
      return routine<T>([](T x) { return std::abs(x); });
    case TENON_LOOP_FLOOR:
      return routine<T>([](T x) { return std::floor(x); });
    case TENON_LOOP_CEIL:
      return routine<T>([](T x) { return std::ceil(x); });
    case TENON_LOOP_ROUND:
      return routine<T>([](T x) { return std::rint(x); });
    case TENON_LOOP_SQRT:
      return routine<T>([](T x) { return std::sqrt(x); });
    case TENON_LOOP_EXP:
      return routine<T>([](T x) { return std::exp(x); });
    case TENON_LOOP_LOG:
      return routine<T>([](T x) { return std::log(x); });
    case TENON_LOOP_TANH:
      return routine<T>([](T x) { return std::tanh(x); });
    case TENON_LOOP_ERF:
      return routine<T>([](T x) { return std::erf(x); });
    case TENON_LOOP_SIN:
      return routine<T>([](T x) { return std::sin(x); });
    case TENON_LOOP_COS:
      return routine<T>([](T x) { return std::cos(x); });
    case TENON_LOOP_DIV:
      return routine<T>([](T a, T b) { return a / b; });
    case TENON_LOOP_REM:
      return routine<T>([](T a, T b) { return std::fmod(a, b); });
    case TENON_LOOP_POW:
      return routine<T>([](T a, T b) { return std::pow(a, b); });
    default:
      return nullptr;
  }
}

template <Integer T>
Routine integer_routine(TenonLoopOp op) {
  switch (op) {
    case TENON_LOOP_ABS:
      return routine<T>([](T x) { return x < T{} ? negate(x) : x; });
    case TENON_LOOP_NOT:
      return routine<T>([](T x) -> T { return ~x; });
    case TENON_LOOP_POW:
      return routine<T>([](T a, T b) { return integer_power(a, b); });
    case TENON_LOOP_DIV:
      return routine<T>([](T a, T b) -> T {
        if (b == 0) plugin::fail_division();
        return is_minus_one(b) ? negate(a) : a / b;
      });
    case TENON_LOOP_REM:
      return routine<T>([](T a, T b) -> T {
        if (b == 0) plugin::fail_division();
        return is_minus_one(b) ? 0 : a % b;
      });
    case TENON_LOOP_SHIFT_LEFT:
      return routine<T>([](T a, T b) -> T { return is_shift_in_range(b) ? wrapping(a) << b : 0; });
    case TENON_LOOP_SHIFT_RIGHT:
      return routine<T>(
          [](T a, T b) -> T { return is_shift_in_range(b) ? a >> b : (a < T{} ? -1 : 0); });
    default:
      return nullptr;
  }
}

template <std::integral T>
Routine bit_routine(TenonLoopOp op) {
  switch (op) {
    case TENON_LOOP_AND:
      return routine<T>([](T a, T b) -> T { return a & b; });
    case TENON_LOOP_OR:
      return routine<T>([](T a, T b) -> T { return a | b; });
    case TENON_LOOP_XOR:
      return routine<T>([](T a, T b) -> T { return a ^ b; });
    default:
      break;
  }
  if constexpr (Integer<T>) {
    return integer_routine<T>(op);
  } else {
    return op == TENON_LOOP_NOT ? routine<T>([](T x) { return !x; }) : nullptr;
  }
}

template <typename T>
Routine number_routine(TenonLoopOp op) {
  switch (op) {
    case TENON_LOOP_NEG:
      return routine<T>([](T x) { return negate(x); });
    case TENON_LOOP_SIGN:
      return routine<T>([](T x) -> T { return x > 0 ? 1 : (x < T{} ? -1 : x); });
    case TENON_LOOP_ADD:
      return routine<T>(Sum<T>{});
    case TENON_LOOP_SUB:
      return routine<T>([](T a, T b) { return static_cast<T>(wrapping(a) - wrapping(b)); });
    case TENON_LOOP_MUL:
      return routine<T>(Product<T>{});
    default:
      return nullptr;
  }
}

template <typename T>
Routine typed_routine(TenonLoopOp op) {
  switch (op) {
    case TENON_LOOP_MIN:
      return routine<T>(Least<T>{});
    case TENON_LOOP_MAX:
      return routine<T>(Greatest<T>{});
    case TENON_LOOP_EQUAL:
      return routine<T>([](T a, T b) { return a == b; });
    case TENON_LOOP_LESS:
      return routine<T>([](T a, T b) { return a < b; });
    case TENON_LOOP_LESS_EQUAL:
      return routine<T>([](T a, T b) { return a <= b; });
    default:
      break;
  }
  if constexpr (!std::same_as<T, bool>) {
    if (const Routine found = number_routine<T>(op)) return found;
  }
  if constexpr (std::integral<T>) {
    return bit_routine<T>(op);
  } else {
    return float_routine<T>(op);
  }
}

template <typename T, typename Combine>
Reduction reduction(Combine /*combine*/) {
  return {[](void* totals, int64_t count) {
            std::fill_n(static_cast<T*>(totals), count, Combine::kIdentity);
          },
          [](const void* block, int64_t rows, int64_t columns, void* totals) {
            for (int64_t row = 0; row < rows; ++row) {
              const T* values = static_cast<const T*>(block) + row * columns;
              T total = Combine::kIdentity;
              for (int64_t i = 0; i < columns; ++i) total = Combine{}(total, values[i]);
              static_cast<T*>(totals)[row] = Combine{}(static_cast<T*>(totals)[row], total);
            }
          }};
}

template <typename T, template <typename> typename Combine>
void scan(const void* in, void* out, int64_t length, int64_t stride, int64_t width) {
  using Total = std::conditional_t<std::integral<T>, T, double>;
  const auto step = [=](Total& total, int64_t at) {
    total = Combine<Total>{}(total, static_cast<Total>(static_cast<const T*>(in)[at]));
    static_cast<T*>(out)[at] = static_cast<T>(total);
  };
  if (width == 1) {
    Total total = Combine<Total>::kIdentity;
    for (int64_t i = 0; i < length; ++i) step(total, i * stride);
    return;
  }
  std::array<Total, kMaxScanWidth> totals;
  totals.fill(Combine<Total>::kIdentity);
  for (int64_t i = 0; i < length; ++i) {
    for (int64_t line = 0; line < width; ++line) step(totals[line], i * stride + line);
  }
}

}  // namespace

ScanRoutine find_scan(TenonLoopOp op, TenonDType dtype) {
  ScanRoutine found = nullptr;
  plugin::visit_scalar_type(dtype, [&]<typename T>(T) {
    // Integers of under 32 bits soon overflow, so models do not add them up.
    if constexpr (!std::integral<T> || sizeof(T) >= 4) {
      if (op == TENON_LOOP_ADD) found = scan<T, Sum>;
      if (op == TENON_LOOP_MUL) found = scan<T, Product>;
      if (op == TENON_LOOP_MIN) found = scan<T, Least>;
      if (op == TENON_LOOP_MAX) found = scan<T, Greatest>;
    }
  });
  return found;
}

Routine find_routine(TenonLoopOp op, TenonDType operand, TenonDType result) {
  const Routine found = operand == TENON_DT_FLOAT ? find_vector_routine(op) : nullptr;
  return found != nullptr ? found : find_portable_routine(op, operand, result);
}

Routine find_portable_routine(TenonLoopOp op, TenonDType operand, TenonDType result) {
  Routine found = op == TENON_LOOP_CAST ? narrow_float_cast(operand, result) : nullptr;
  if (found != nullptr) return found;
  plugin::visit_scalar_type(operand, [&]<typename T>(T) {
    if (op == TENON_LOOP_CAST) {
      plugin::visit_scalar_type(result, [&]<typename To>(To) {
        found = routine<T>([](T x) { return plugin::convert<To>(x); });
      });
    } else if (op == TENON_LOOP_SELECT) {
      found = select<T>;
    } else if constexpr (std::is_arithmetic_v<T>) {
      found = typed_routine<T>(op);
    }
  });
  return found;
}

Reduction find_reduction(TenonLoopOp op, TenonDType dtype) {
  Reduction found;
  plugin::visit_scalar_type(dtype, [&]<typename T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      if (op == TENON_LOOP_MIN) found = reduction<T>(Least<T>{});
      if (op == TENON_LOOP_MAX) found = reduction<T>(Greatest<T>{});
    }
    if constexpr (std::floating_point<T> || Integer<T>) {
      if (op == TENON_LOOP_ADD) found = reduction<T>(Sum<T>{});
      if (op == TENON_LOOP_MUL) found = reduction<T>(Product<T>{});
    }
  });
  if (const auto add = dtype == TENON_DT_FLOAT ? find_vector_reduction(op) : nullptr)
    found.add = add;
  return found;
}

}  // namespace tenon::cpu
