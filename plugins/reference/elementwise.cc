#include <algorithm>

#include "plugins/reference/indexing.h"
#include "plugins/reference/numbers.h"

namespace tenon::reference {
namespace {

template <typename T>
using Function = T (*)(T, T);

template <typename T>
bool is_negative(T x) {
  return std::is_signed_v<T> && x < T{};
}

template <typename T>
T divide(T a, T b) {
  if constexpr (std::integral<T>) {
    if (b == 0) plugin::fail_division();
    if (is_negative(b) && b + 1 == 0) return minus(T{}, a);
  }
  return a / b;
}

template <typename T>
T remainder(T a, T b) {
  if constexpr (std::integral<T>) {
    return minus(a, times(divide(a, b), b));
  } else {
    return std::fmod(a, b);
  }
}

template <typename T>
T power(T base, T exponent) {
  if constexpr (std::integral<T>) {
    // 1 / base^n truncates to 0 unless the base is 1 or -1.
    if (is_negative(exponent) && base != 1 && base + 1 != 0) return 0;
    T result = 1;
    for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1) {
      if ((bits & 1) != 0) result = times(result, base);
      base = times(base, base);
    }
    return result;
  } else {
    return std::pow(base, exponent);
  }
}

// Unary functions ignore their second operand.
Function<double> float_function(std::string_view op) {
  if (op == "Neg") return [](double x, double) { return -x; };
  if (op == "Abs") return [](double x, double) { return std::fabs(x); };
  if (op == "Floor") return [](double x, double) { return std::floor(x); };
  if (op == "Ceil") return [](double x, double) { return std::ceil(x); };
  if (op == "Round") return [](double x, double) { return std::nearbyint(x); };
  if (op == "Sqrt") return [](double x, double) { return std::sqrt(x); };
  if (op == "Exp") return [](double x, double) { return std::exp(x); };
  if (op == "Log") return [](double x, double) { return std::log(x); };
  if (op == "Tanh") return [](double x, double) { return std::tanh(x); };
  if (op == "Erf") return [](double x, double) { return std::erf(x); };
  if (op == "Sin") return [](double x, double) { return std::sin(x); };
  if (op == "Cos") return [](double x, double) { return std::cos(x); };
  return nullptr;
}

// A count that is negative or past the width shifts every bit out.
template <typename T>
Function<T> integer_function(std::string_view op, TenonDType dtype) {
  if (op == "Neg") return [](T x, T) { return minus(T{}, x); };
  if (op == "Abs") return [](T x, T) { return is_negative(x) ? minus(T{}, x) : x; };
  if (op == "Not" && dtype == TENON_DT_BOOL) return [](T x, T) -> T { return x ^ 1; };
  if (op == "Not") return [](T x, T) -> T { return ~x; };
  if (op == "And") return [](T a, T b) -> T { return a & b; };
  if (op == "Or") return [](T a, T b) -> T { return a | b; };
  if (op == "Xor") return [](T a, T b) -> T { return a ^ b; };
  if (op == "ShiftLeft")
    return [](T a, T b) -> T { return static_cast<uint64_t>(b) < 64 ? a << b : 0; };
  if (op != "ShiftRight") return nullptr;
  return [](T a, T b) -> T { return static_cast<uint64_t>(b) < 64 ? a >> b : a >> 63 >> 1; };
}

template <typename T>
Function<T> function(std::string_view op, TenonDType dtype) {
  if (op == "Cast") return [](T x, T) { return x; };

  if (op == "Sign")
    return [](T x, T) { return x > 0 ? 1 : (is_negative(x) ? static_cast<T>(-1) : x); };
  if (op == "Add") return plus<T>;
  if (op == "Sub") return minus<T>;
  if (op == "Mul") return times<T>;
  if (op == "Div") return divide<T>;
  if (op == "Rem") return remainder<T>;
  if (op == "Pow") return power<T>;
  if (op == "Min") return lesser<T>;
  if (op == "Max") return greater<T>;
  if (op == "Equal") return [](T a, T b) { return static_cast<T>(a == b); };
  if (op == "Less") return [](T a, T b) { return static_cast<T>(a < b); };
  if (op == "LessEqual") return [](T a, T b) { return static_cast<T>(a <= b); };
  if constexpr (std::integral<T>) {
    return integer_function<T>(op, dtype);
  } else {
    return float_function(op);
  }
}

// Whole powers are multiplied out, so that i squared is exactly -1.
Complex complex_power(Complex base, Complex exponent) {
  const double count = exponent.real();
  if (exponent.imag() != 0 || count != std::trunc(count) || std::fabs(count) > 100) {
    return std::pow(base, exponent);
  }
  Complex result = 1;
  for (int i = 0; i < std::fabs(count); ++i) result = i == 0 ? base : result * base;
  return count < 0 ? 1.0 / result : result;
}

template <>
Function<Complex> function(std::string_view op, TenonDType /*dtype*/) {
  using C = Complex;
  if (op == "Neg") return [](C x, C) { return -x; };
  if (op == "Abs") return [](C x, C) -> C { return std::abs(x); };
  if (op == "Imag") return [](C x, C) -> C { return x.imag(); };
  if (op == "Sqrt") return [](C x, C) { return std::sqrt(x); };
  if (op == "Exp") return [](C x, C) { return std::exp(x); };
  if (op == "Log") return [](C x, C) { return std::log(x); };
  if (op == "Tanh") return [](C x, C) { return std::tanh(x); };
  if (op == "Sin") return [](C x, C) { return std::sin(x); };
  if (op == "Cos") return [](C x, C) { return std::cos(x); };
  if (op == "Add") return plus<C>;
  if (op == "Sub") return minus<C>;
  if (op == "Mul") return times<C>;
  if (op == "Div") return divide<C>;
  if (op == "Pow") return complex_power;
  if (op == "Equal") return [](C a, C b) -> C { return a == b ? 1 : 0; };
  if (op == "Complex") return [](C a, C b) { return C(a.real(), b.real()); };
  return [](C x, C) { return x; };  // Cast
}

template <typename T>
std::vector<T> read_broadcast(const Call& call, int input) {
  const std::vector<T> values = read<T>(call.input(input));
  std::vector<T> result;
  result.reserve(call.output().size());
  for (const int64_t position :
       broadcast_positions(call.input(input).dims(), call.output().dims())) {
    result.push_back(values[position]);
  }
  return result;
}

void arithmetic(const Call& call) {
  const TenonDType dtype = call.op() == "Complex" ? call.output().dtype() : call.input(0).dtype();
  with_wide_type(dtype, [&]<typename T>(T) {
    std::vector<T> a = read_broadcast<T>(call, 0);
    const std::vector<T> b = call.num_inputs() > 1 ? read_broadcast<T>(call, 1) : a;
    std::ranges::transform(a, b, a.begin(), function<T>(call.op(), dtype));
    write(call.output(), a);
  });
}

void equal_strings(const Call& call) {
  const auto text = [&](int input, int64_t position) {
    const TenonString& element = call.input(input).data<TenonString>()[position];
    return std::string_view(element.data, element.size);
  };
  const Positions a = broadcast_positions(call.input(0).dims(), call.output().dims());
  const Positions b = broadcast_positions(call.input(1).dims(), call.output().dims());
  for (size_t i = 0; i < a.size(); ++i)
    call.output().data<bool>()[i] = text(0, a[i]) == text(1, b[i]);
}

}  // namespace

void add_elementwise_kernels(Registrar& registrar) {
  for (const char* op :
       {"Cast",       "Neg",   "Abs",  "Sign",      "Not",  "Floor",  "Ceil", "Round", "Sqrt",
        "Exp",        "Log",   "Tanh", "Erf",       "Sin",  "Cos",    "Add",  "Sub",   "Mul",
        "Div",        "Rem",   "Pow",  "Min",       "Max",  "And",    "Or",   "Xor",   "ShiftLeft",
        "ShiftRight", "Equal", "Less", "LessEqual", "Imag", "Complex"}) {
    add<arithmetic>(registrar, op);
  }
  add<equal_strings, nullptr>(registrar, "Equal", TENON_DT_STRING);
}

}  // namespace tenon::reference
