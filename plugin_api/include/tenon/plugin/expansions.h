// Exp, Log, Tanh and Erf on float32, written in simpler operations, for a back end that has none of
// its own. docs/compiler.md gives their errors.
//
// `Builder` adds one operation with each call, and returns a `Builder::Value` that holds 32 bits:
//   real(float), whole(int32_t)               constants
//   add, sub, mul, div, fma(a, b, c)          on floats; fma is a * b + c
//   at_most(limit, x), at_least(limit, x)     a NaN in x passes through
//   less, equal                               on floats; they give what select(test, a, b) takes
//   bit_and, bit_or, add_whole, sub_whole     on bits
//   shift_left(x, n), shift_right(x, n)       the second keeps the sign
//   to_real(x)                                from a whole number
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

namespace tenon::plugin {
namespace detail {

// Coefficients, from the constant term up. These are Chebyshev interpolants.
// exp(r), for r within half of ln 2
inline constexpr std::array kExpSeries = {
    1.0F, 1.0F, 0.5F, 0.166666667F, 0.0416664647F, 0.00833331081F, 0.00139336751F, 0.000198910932F};
// tanh(x) / x in x^2, for x under 0.625
inline constexpr std::array kTanhSeries = {1.0F,           -0.333332599F, 0.133311141F,
                                           -0.0537201077F, 0.0205881915F, -0.00565713518F};
// erf(x) / x in x^2, for x under 1
inline constexpr std::array kErfSeries = {1.12837917F,   -0.376126267F,  0.112835947F,
                                          -0.026854212F, 0.00518908743F, -0.00080168643F,
                                          7.87587511e-5F};
// log(erfc(x)) + x^2 in x - 2.5, for x from 1 to 4; past that, erf rounds to 1
inline constexpr std::array kErfcSeries = {
    -1.55681528F,     -0.352680749F,  0.0561063554F,   -0.0108581129F, 0.00216516987F,
    -0.000420791651F, 7.73876037e-5F, -1.29256958e-5F, 1.61558114e-6F, -7.58268256e-8F};

// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
inline constexpr float kLn2High = 0.693145752F;
inline constexpr float kLn2Low = 1.42860677e-6F;

}  // namespace detail

template <typename Builder>
class Expansions {
 public:
  using Value = typename Builder::Value;

  explicit Expansions(Builder& builder) : b_(builder) {}

  Value exp(Value x) {
    const Reduced r = reduce(b_.at_least(b_.real(-104), b_.at_most(b_.real(89), x)));
    // In two steps, so that the result can overflow or be denormal. Only the low bits count.
    const Value half = b_.shift_right(r.exponent, 1);
    const Value rest = b_.sub_whole(r.exponent, half);
    return b_.mul(b_.mul(r.mantissa, power_of_two(half)), power_of_two(rest));
  }

  // x = m * 2^e with m near 1, and log(m) = 2 * atanh(s), where s = (m - 1) / (m + 1).
  Value log(Value x) {
    constexpr int32_t kBitsOfRootHalf = 0x3f3504f3;
    constexpr std::array kAtanhSeries = {2 / 3.0F, 2 / 5.0F, 2 / 7.0F, 2 / 9.0F};
    const Value is_tiny = b_.less(x, b_.real(std::numeric_limits<float>::min()));
    const Value normal = b_.select(is_tiny, b_.mul(x, b_.real(0x1p23F)), x);
    const Value whole = b_.shift_right(b_.sub_whole(normal, b_.whole(kBitsOfRootHalf)), 23);
    const Value f = b_.sub(b_.sub_whole(normal, b_.shift_left(whole, 23)), b_.real(1));
    const Value e = b_.sub(b_.to_real(whole), b_.select(is_tiny, b_.real(23), b_.real(0)));
    const Value s = b_.div(f, b_.add(f, b_.real(2)));
    const Value z = b_.mul(s, s);
    const Value small_part = b_.fma(s, b_.sub(b_.mul(z, polynomial(z, kAtanhSeries)), f),
                                    b_.mul(e, b_.real(detail::kLn2Low)));
    const Value result = b_.fma(e, b_.real(detail::kLn2High), b_.add(f, small_part));
    const Value not_positive = b_.select(b_.equal(x, b_.real(0)), b_.real(-INFINITY), b_.real(NAN));
    return b_.select(b_.less(b_.real(0), x), b_.select(b_.less(x, b_.real(INFINITY)), result, x),
                     not_positive);
  }

  Value tanh(Value x) {
    const Value size = b_.at_most(b_.real(10), magnitude(x));
    const Value small = b_.mul(size, polynomial(b_.mul(size, size), detail::kTanhSeries));
    const Value large = b_.sub(
        b_.real(1), b_.div(b_.real(2), b_.add(moderate_exp(b_.add(size, size)), b_.real(1))));
    return with_sign_of(x, b_.select(b_.less(size, b_.real(0.625F)), small, large));
  }

  Value erf(Value x) {
    const Value size = b_.at_most(b_.real(4), magnitude(x));
    const Value square = b_.mul(size, size);
    const Value small = b_.mul(size, polynomial(square, detail::kErfSeries));
    const Value p = polynomial(b_.sub(size, b_.real(2.5F)), detail::kErfcSeries);
    const Value large = b_.sub(b_.real(1), moderate_exp(b_.sub(p, square)));
    return with_sign_of(x, b_.select(b_.less(size, b_.real(1)), small, large));
  }

 private:
  // exp(x) = mantissa * 2^exponent
  struct Reduced {
    Value mantissa;
    Value exponent;  // in the low bits
  };

  Reduced reduce(Value x) {
    // Adding this leaves the nearest whole number in the low bits.
    const Value shifter = b_.real(0x1.8p23F);
    const Value shifted = b_.fma(x, b_.real(1.44269504F), shifter);
    const Value n = b_.sub(shifted, shifter);
    const Value r = b_.fma(n, b_.real(-detail::kLn2Low), b_.fma(n, b_.real(-detail::kLn2High), x));
    return {polynomial(r, detail::kExpSeries), shifted};
  }

  Value power_of_two(Value exponent) {
    return b_.add_whole(b_.shift_left(exponent, 23), b_.real(1));
  }

  // Where the result is a normal number.
  Value moderate_exp(Value x) {
    const Reduced r = reduce(x);
    return b_.mul(r.mantissa, power_of_two(r.exponent));
  }

  template <size_t kCount>
  Value polynomial(Value x, const std::array<float, kCount>& coefficients) {
    Value sum = b_.real(coefficients.back());
    for (size_t i = kCount - 1; i-- > 0;) sum = b_.fma(sum, x, b_.real(coefficients[i]));
    return sum;
  }

  Value magnitude(Value x) { return b_.bit_and(x, b_.whole(INT32_MAX)); }
  Value with_sign_of(Value x, Value size) {
    return b_.bit_or(size, b_.bit_and(x, b_.whole(INT32_MIN)));
  }

  Builder& b_;
};

}  // namespace tenon::plugin
