// The reference kernels compute in the widest type of each kind, and round once when they write.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "plugins/reference/kernels.h"
#include "tenon/plugin/elements.h"

namespace tenon::reference {

using Complex = std::complex<double>;

// Calls `visitor` with a zero double, int64_t or uint64_t: whichever holds every value of `dtype`.
template <typename Visitor>
void with_wide_real_type(TenonDType dtype, const Visitor& visitor) {
  bool is_float = false;
  plugin::visit_element_type(dtype, [&]<typename T>(T) { is_float = !plugin::IsInteger<T>; });
  if (is_float) {
    visitor(double{});
  } else if (dtype == TENON_DT_UINT64) {
    visitor(uint64_t{});
  } else {
    visitor(int64_t{});
  }
}

// The same, or with a zero Complex.
template <typename Visitor>
void with_wide_type(TenonDType dtype, const Visitor& visitor) {
  if (dtype == TENON_DT_COMPLEX64 || dtype == TENON_DT_COMPLEX128) return visitor(Complex{});
  with_wide_real_type(dtype, visitor);
}

// `Wide` is one of those four types.
template <typename Wide>
std::vector<Wide> read(const Operand& operand);
template <typename Wide>
void write(const Operand& operand, const std::vector<Wide>& values);

// The type in which sums and products wrap around rather than overflow.
template <typename T>
using Wrapping = std::conditional_t<std::integral<T>, uint64_t, T>;

template <typename T>
T plus(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <typename T>
T minus(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}

template <typename T>
T times(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

// Both give NaN if either operand is.
template <typename T>
T lesser(T a, T b) {
  return std::isnan(a) || a < b ? a : b;
}

template <typename T>
T greater(T a, T b) {
  return std::isnan(a) || a > b ? a : b;
}

// The operation of a reduction's "kind".
template <typename T>
auto combiner(std::string_view kind) -> T (*)(T, T) {
  if (kind == "sum") return plus<T>;
  if constexpr (!plugin::IsComplex<T>) {
    if (kind != "prod") return kind == "min" ? lesser<T> : greater<T>;
  }
  return times<T>;
}

// What a reduction of no elements gives.
template <typename Wide>
Wide identity(std::string_view kind, TenonDType dtype) {
  if (kind == "sum" || kind == "prod") return kind == "sum" ? 0 : 1;
  if (dtype == TENON_DT_BOOL) return kind == "min" ? 1 : 0;
  // Converting an infinity saturates to the integer type's own limit.
  const double limit = std::numeric_limits<double>::infinity() * (kind == "min" ? 1 : -1);
  Wide result{};
  plugin::visit_element_type(dtype, [&]<typename T>(T) {
    // A float without infinities makes NaN of one; its limit is the first number that it keeps.
    // NOLINTNEXTLINE(bugprone-float-loop-counter)
    for (double bound = limit; bound != 0; bound = std::clamp(bound, -65536.0, 65536.0) * 0.99) {
      const T narrow = plugin::convert_element<T>(bound);
      result = plugin::convert_element<Wide>(narrow);
      if (!std::isnan(plugin::convert_element<double>(narrow))) break;
    }
  });
  return result;
}

}  // namespace tenon::reference
