#include <algorithm>
#include <bit>
#include <numbers>

#include "plugins/reference/numbers.h"

namespace tenon::reference {
namespace {

using Signal = std::vector<Complex>;

// exp(-2 * pi * i * k / n)
Complex root(int64_t k, int64_t n) {
  return std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n));
}

// For a length that is a power of two.
Signal by_halves(const Signal& x) {
  const int64_t half = std::ssize(x) / 2;
  if (half == 0) return x;
  Signal even(half);
  Signal odd(half);
  for (int64_t k = 0; k < half; ++k) {
    even[k] = x[2 * k];
    odd[k] = x[2 * k + 1];
  }
  even = by_halves(even);
  odd = by_halves(odd);
  Signal y(x.size());
  for (int64_t k = 0; k < half; ++k) {
    const Complex turned = odd[k] * root(k, 2 * half);
    y[k] = even[k] + turned;
    y[half + k] = even[k] - turned;
  }
  return y;
}

// Bluestein's identity, 2jk = j^2 + k^2 - (k - j)^2, makes a convolution of any other length.
Signal transformed(const Signal& x) {
  if (std::has_single_bit(x.size())) return by_halves(x);
  const int64_t n = std::ssize(x);
  const size_t size = std::bit_ceil(2 * x.size());
  Signal chirp(n);
  Signal a(size);
  Signal b(size);
  for (int64_t k = 0, square = 0; k < n; square = (square + 2 * k + 1) % (2 * n), ++k) {
    chirp[k] = root(square, 2 * n);
    a[k] = x[k] * chirp[k];
    b[k] = b[(size - k) % size] = std::conj(chirp[k]);
  }
  a = by_halves(a);
  b = by_halves(b);
  for (size_t k = 0; k < size; ++k) a[k] = std::conj(a[k] * b[k]);
  a = by_halves(a);
  for (int64_t k = 0; k < n; ++k) chirp[k] *= std::conj(a[k]) / static_cast<double>(size);
  return chirp;
}

// The inverse is the conjugate of the conjugate's transform.
void fourier(const Call& call) {
  const int64_t n = call.output().dim(-2);
  const double sign = call.flag("inverse") ? -1 : 1;
  std::vector<double> values = read<double>(call.input(0));
  for (auto parts = values.begin(); parts != values.end(); parts += 2 * n) {
    if (!std::all_of(parts, parts + 2 * n, [](double part) { return std::isfinite(part); })) {
      std::fill_n(parts, 2 * n, NAN);
      continue;
    }
    Signal x(n);
    for (int64_t k = 0; k < n; ++k) x[k] = {parts[2 * k], sign * parts[2 * k + 1]};
    x = transformed(x);
    for (int64_t k = 0; k < n; ++k) {
      parts[2 * k] = x[k].real();
      parts[2 * k + 1] = sign * x[k].imag();
    }
  }
  write(call.output(), values);
}

}  // namespace

void add_signal_kernels(Registrar& registrar) { add<fourier>(registrar, "Fourier"); }

}  // namespace tenon::reference
