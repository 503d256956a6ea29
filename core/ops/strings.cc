#include "core/ops/strings.h"

#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/numbers.h"
#include "core/elements.h"
#include "core/error.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

// The one of four types that holds every value of `dtype`.
DType carrier(DType dtype) {
  if (!is_real(dtype)) invalid("there is no cast between string and ", name(dtype));
  if (dtype == DType::float64 || dtype == DType::uint64) return dtype;
  return is_floating(dtype) ? DType::float32 : DType::int64;
}

template <typename Visitor>
Tensor visit_carrier(DType dtype, const Visitor& visitor) {
  if (dtype == DType::float32) return visitor(float{});
  if (dtype == DType::float64) return visitor(double{});
  if (dtype == DType::uint64) return visitor(uint64_t{});
  if (dtype != DType::int64) invalid("CastText does not take ", name(dtype));
  return visitor(int64_t{});
}

// The fewest digits that read back as `value`, with no exponent.
template <typename T>
std::string print(T value) {
  if constexpr (std::is_integral_v<T>) {
    return cat(value);
  } else {
    if (std::isnan(value)) return "NaN";
    if (std::isinf(value)) return value < 0 ? "-INF" : "INF";
    std::array<char, 384> text{};  // the smallest double has 324 places
    char* const begin = text.data();
    return {begin, std::to_chars(begin, begin + text.size(), value, std::chars_format::fixed).ptr};
  }
}

// An integer may be written as a float, whose fraction is dropped.
template <typename T>
T parse(std::string_view view) {
  const std::string text(view);
  T value{};
  if constexpr (std::is_same_v<T, float>) {
    if (absl::SimpleAtof(text, &value)) return value;
  } else if constexpr (std::is_integral_v<T>) {
    if (absl::SimpleAtoi(text, &value)) return value;
  }
  double real = 0;
  if (!absl::SimpleAtod(text, &real)) invalid("'", text, "' is not a number");
  if constexpr (std::is_integral_v<T>) {
    const double limit = std::is_signed_v<T> ? 0x1p63 : 0x1p64;
    const bool fits = real < limit && real > (std::is_signed_v<T> ? -limit : -1);
    if (!fits) invalid("'", text, "' is out of the range of ", name(dtype_of<T>));
  }
  return static_cast<T>(real);
}

}  // namespace

Value cast_text(Value x, DType to) {
  if (x.dtype() == to) return x;
  if (to == DType::string) return emit("CastText", {cast(x, carrier(x.dtype()))}, {{"to", to}});
  return cast(emit("CastText", {x}, {{"to", to == DType::bool_ ? DType::float64 : carrier(to)}}),
              to);
}

Tensor cast_text(const Tensor& x, DType to) {
  if (to == DType::string) {
    return visit_carrier(x.dtype(), [&]<typename T>(T) {
      const Tensor numbers = unwrap(x.to_host());
      std::vector<std::string> texts;
      for (const T value : numbers.values<T>()) texts.push_back(print(value));
      return unwrap(Tensor::from_values(x.shape(), texts));
    });
  }
  return visit_carrier(to, [&]<typename T>(T) {
    std::vector<T> numbers;
    for (const std::string_view text : x.strings()) numbers.push_back(parse<T>(text));
    return unwrap(Tensor::from_values(x.shape(), numbers));
  });
}

}  // namespace tenon
