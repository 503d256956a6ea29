#include "core/ops/functions.h"

#include <cmath>
#include <numbers>

#include "core/ops/ops.h"

namespace tenon {
namespace {

using std::numbers::pi;

Value below(Value x, double limit) { return less(x, scalar_like(x, limit)); }
Value above(Value x, double limit) { return less(scalar_like(x, limit), x); }
Value is_finite(Value x) { return below(abs(x), HUGE_VAL); }
Value either(Value condition, double a, Value b) { return select(condition, scalar_like(b, a), b); }

// An odd function, from its value at |x|. Zeros keep their sign, and NaN passes through.
Value odd(Value x, Value at_size) {
  return select(above(x, 0), at_size, select(below(x, 0), -at_size, x));
}

// atan(r) = r - r^3/3 + r^5/5 - ..., for |r| up to tan(pi/8)
Value atan_series(Value r) {
  const int terms = r.dtype() == DType::float64 ? 20 : 9;
  const auto coefficient = [](int k) { return (k % 2 == 0 ? 1.0 : -1.0) / (2 * k + 1); };
  const Value square = r * r;
  Value sum = square * coefficient(terms);
  for (int k = terms - 1; k > 0; --k) sum = (sum + coefficient(k)) * square;
  return r + r * sum;
}

// The angle of the point (x, y) in the first quadrant, as the nearest multiple of pi/4 and a rest.
Value angle(Value y, Value x) {
  constexpr double kTanOfEighth = std::numbers::sqrt2 - 1;
  const Value flat = less(y, x * kTanOfEighth);
  const Value steep = less(x, y * kTanOfEighth);
  const Value rest =
      select(flat, y, select(steep, -x, y - x)) / select(flat, x, select(steep, y, y + x));
  return atan_series(rest) + either(flat, 0, either(steep, pi / 2, scalar_like(x, pi / 4)));
}

// sqrt(1 - x^2), without cancellation near 1
Value other_leg(Value x) { return sqrt((x + 1) * (-x + 1)); }

// (exp(size) + sign * exp(-size)) / 2, which overflows only where the result does
Value half_exponentials(Value size, double sign) {
  const Value root = exp(size * 0.5);
  return root * 0.5 * root + sign / 2 / (root * root);
}

// Past this, 1 is lost beside x^2 in any type, and the inverses of sinh and cosh are log(2x).
constexpr double kHuge = 0x1p28;

// log(1 + excess), or log(2 * size) where `excess` may have overflowed
Value inverse_hyperbolic(Value size, Value excess) {
  const Value is_huge = above(size, kHuge);
  return log1p(select(is_huge, size - 1, excess)) +
         either(is_huge, std::numbers::ln2, scalar_like(size, 0));
}

// Where truncating division and flooring division differ.
Value truncation_rounds_up(Value remainder, Value divisor) {
  return emit("And", {emit("Not", {equal(remainder, scalar_like(remainder, 0))}),
                      emit("Xor", {below(remainder, 0), below(divisor, 0)})});
}

// The floored quotient of two scalars or vectors of sizes, if the divisor is one positive size.
Value quotient_of_sizes(Value a, Value b) {
  std::optional<Shape> sizes = known_sizes(a);
  const std::optional<Shape> divisor = known_sizes(b);
  if (!sizes || !divisor || a.dtype() != b.dtype() || divisor->size() != 1 || b.rank() > a.rank() ||
      divisor->front().lower_bound() < 1) {
    return {};
  }
  for (Dim& size : *sizes) size = floor_div(size, divisor->front());
  return a.graph().add_sizes(a.type(), *sizes);
}

}  // namespace

// The second term makes up for the rounding of 1 + x. It is NaN at -1 and at infinity.
Value log1p(Value x) {
  const Value sum = x + 1;
  const Value lost = (x - (sum - 1)) / sum;
  return log(sum) + select(equal(lost, lost), lost, scalar_like(x, 0));
}

Value expm1(Value x) {
  const Value t = tanh(x * 0.5);
  return select(below(x, 0.5), (t + t) / (-t + 1), exp(x) - 1);
}

Value tan(Value x) { return emit("Sin", {x}) / emit("Cos", {x}); }

Value asin(Value x) { return odd(x, angle(abs(x), other_leg(x))); }

Value acos(Value x) {
  const Value acute = angle(other_leg(x), abs(x));
  return select(below(x, 0), -acute + pi, acute);
}

Value atan(Value x) { return odd(x, angle(abs(x), scalar_like(x, 1))); }

// The reciprocal tells the two zeros apart.
Value atan2(Value y, Value x) {
  const auto is_negative = [](Value v) { return emit("Or", {below(v, 0), below(1 / v, 0)}); };
  const Value rise = abs(y);
  const Value run = abs(x);
  const Value larger = maximum(rise, run);
  // At most 1, so that their sum cannot overflow.
  const auto scaled = [&](Value side) { return either(equal(side, larger), 1, side / larger); };
  const Value acute = either(equal(larger, scalar_like(x, 0)), 0, angle(scaled(rise), scaled(run)));
  const Value upper = select(is_negative(x), -acute + pi, acute);
  return select(is_negative(y), -upper, upper);
}

Value sinh(Value x) {
  const Value size = abs(x);
  const Value t = tanh(size * 0.5);
  return odd(x, select(below(size, 1), (t + t) / (-(t * t) + 1), half_exponentials(size, -1)));
}

Value cosh(Value x) { return half_exponentials(abs(x), 1); }

Value asinh(Value x) {
  const Value size = abs(x);
  return odd(x, inverse_hyperbolic(size, size + x * x / (sqrt(x * x + 1) + 1)));
}

Value acosh(Value x) { return inverse_hyperbolic(x, (x - 1) + sqrt(x - 1) * sqrt(x + 1)); }

Value atanh(Value x) {
  const Value size = abs(x);
  return odd(x, log1p((size + size) / (-size + 1)) * 0.5);
}

Value elu(Value x, double alpha) { return select(below(x, 0), expm1(x) * alpha, x); }

Value softplus(Value x) { return maximum(x, scalar_like(x, 0)) + log1p(exp(-abs(x))); }

// tanh(log(1 + e)) = e (e + 2) / (e (e + 2) + 2). Here and in `swish`, exp(x) is taken in two
// halves: it is denormal long before its product with x is.
Value mish(Value x) {
  const Value root = exp(x * 0.5);
  const Value e = root * root;
  const Value negative = x * root * (root * (e + 2) / (e * (e + 2) + 2));
  return select(below(x, 0), negative, x / (2 / (e * (e + 2)) + 1));
}

Value swish(Value x, double alpha) {
  const Value z = x * alpha;
  const Value root = exp(abs(z) * -0.5);
  return select(below(z, 0), x * root * root, x) / (root * root + 1);
}

Value log_sum_exp(Value x, const Ints& axes) {
  const Value largest = reduce(x, "max", axes);
  const Value shift = select(is_finite(largest), largest, scalar_like(x, 0));
  return log(reduce(exp(x - shift), "sum", axes)) + shift;
}

Value variance(Value x, const Ints& axes) {
  const Value centred = x - mean(x, axes);
  return mean(centred * centred, axes);
}

Value floored_quotient(Value a, Value b) {
  const Value quotient = a / b;
  if (is_floating(quotient.dtype())) return emit("Floor", {quotient});
  if (known_sizes(quotient)) return quotient;
  if (const Value sizes = quotient_of_sizes(a, b)) return sizes;
  return quotient - cast(truncation_rounds_up(emit("Rem", {a, b}), b), quotient.dtype());
}

// A truncated remainder is known as a size only where nothing is negative.
Value floored_remainder(Value a, Value b) {
  const Value remainder = emit("Rem", {a, b});
  if (known_sizes(remainder)) return remainder;
  if (const Value quotient = quotient_of_sizes(a, b)) return a - quotient * b;
  return select(truncation_rounds_up(remainder, b), remainder + b, remainder);
}

Value conjugate(Value x) {
  if (!is_complex(x.dtype())) return x;
  return emit("Complex", {cast(x, real_dtype(x.dtype())), -emit("Imag", {x})});
}

}  // namespace tenon
