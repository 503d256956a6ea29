// The reference kernels compute in the widest type of each kind, and round once when they write.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "plugins/reference/kernels.h"
#include "tenon/plugin/scalar.h"

namespace tenon::reference {

// Calls `visitor` with a zero double, int64_t or uint64_t: whichever holds every value of `dtype`.
template <typename Visitor>
void with_wide_type(TenonDType dtype, const Visitor& visitor) {
  bool is_float = false;
  plugin::visit_scalar_type(dtype, [&]<typename T>(T) { is_float = !std::is_integral_v<T>; });
  if (is_float) {
    visitor(double{});
  } else if (dtype == TENON_DT_UINT64) {
    visitor(uint64_t{});
  } else {
    visitor(int64_t{});
  }
}

template <typename Wide>
std::vector<Wide> read(const Operand& operand) {
  std::vector<Wide> values(operand.size());
  plugin::visit_scalar_type(operand.dtype(), [&]<typename T>(T) {
    const T* data = operand.data<T>();
    for (size_t i = 0; i < values.size(); ++i) values[i] = plugin::convert<Wide>(data[i]);
  });
  return values;
}

template <typename Wide>
void write(const Operand& operand, const std::vector<Wide>& values) {
  plugin::visit_scalar_type(operand.dtype(), [&]<typename T>(T) {
    T* data = operand.data<T>();
    for (size_t i = 0; i < values.size(); ++i) data[i] = plugin::convert<T>(values[i]);
  });
}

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
  if (kind == "prod") return times<T>;
  return kind == "min" ? lesser<T> : greater<T>;
}

// What a reduction of no elements gives.
template <typename Wide>
Wide identity(std::string_view kind, TenonDType dtype) {
  if (kind == "sum" || kind == "prod") return kind == "sum" ? 0 : 1;
  if (dtype == TENON_DT_BOOL) return kind == "min" ? 1 : 0;
  // Converting an infinity saturates to the integer type's own limit.
  const double limit = std::numeric_limits<double>::infinity() * (kind == "min" ? 1 : -1);
  Wide result{};
  plugin::visit_scalar_type(
      dtype, [&]<typename T>(T) { result = plugin::convert<Wide>(plugin::convert<T>(limit)); });
  return result;
}

}  // namespace tenon::reference
