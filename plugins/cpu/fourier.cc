// The Fourier transform at any length, in float64: Stockham's passes for lengths with small
// factors, and Bluestein's convolution for the others.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "plugins/cpu/kernels.h"
#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

// A pass costs its factor for each element; past this the convolution is cheaper.
constexpr int64_t kLargestFactor = 61;
// In elements. Below this, waking a thread costs more than it saves.
constexpr int64_t kMinParallelWork = 1 << 12;

// Unlike std::complex, its product has no slow path for infinities.
struct Number {
  friend Number operator+(Number a, Number b) { return {a.re + b.re, a.im + b.im}; }
  friend Number operator-(Number a, Number b) { return {a.re - b.re, a.im - b.im}; }
  friend Number operator*(Number a, Number b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  }
  Number conjugate() const { return {re, -im}; }

  double re = 0;
  double im = 0;
};

using Signal = std::vector<Number>;

// exp(-2 * pi * i * k / n)
Number root(int64_t k, int64_t n) {
  const double angle = -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n);
  return {std::cos(angle), std::sin(angle)};
}

// Fours, then primes; none if the length has one that is too large.
std::vector<int64_t> small_factors(int64_t n) {
  std::vector<int64_t> factors;
  for (; n % 4 == 0; n /= 4) factors.push_back(4);
  for (int64_t factor = 2; factor <= kLargestFactor; ++factor) {
    for (; n % factor == 0; n /= factor) factors.push_back(factor);
  }
  return n == 1 ? factors : std::vector<int64_t>();
}

// The forward transform for one length.
class Transform {
 public:
  explicit Transform(int64_t length) : length_(length), size_(length) {
    if (length > 1 && small_factors(length).empty())
      size_ = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length - 1)));
    factors_ = small_factors(size_);
    roots_.resize(size_);
    for (int64_t k = 0; k < size_; ++k)
      roots_[k] = 2 * k <= size_ ? root(k, size_) : roots_[size_ - k].conjugate();
    if (size_ == length) return;

    filter_.resize(size_);
    const Number scale{1 / static_cast<double>(size_)};
    for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
      chirp_.push_back(root(square, 2 * length));
      filter_[k] = filter_[(size_ - k) % size_] = chirp_[k].conjugate() * scale;
    }
    Signal spare(size_);
    run_passes(filter_, spare);
  }

  // How many elements the arguments of `apply` must have.
  int64_t size() const { return size_; }

  // Transforms the front of `x`.
  void apply(Signal& x, Signal& spare) const {
    if (chirp_.empty()) return run_passes(x, spare);
    for (int64_t k = 0; k < size_; ++k) x[k] = k < length_ ? x[k] * chirp_[k] : Number();
    run_passes(x, spare);
    for (int64_t k = 0; k < size_; ++k) x[k] = (x[k] * filter_[k]).conjugate();
    run_passes(x, spare);
    for (int64_t k = 0; k < length_; ++k) x[k] = x[k].conjugate() * chirp_[k];
  }

 private:
  // Each pass turns `count` interleaved signals into `factor` times as many shorter ones.
  void run_passes(Signal& x, Signal& spare) const {
    int64_t count = 1;
    for (const int64_t factor : factors_) {
      const int64_t apart = size_ / factor;
      for (int64_t start = 0; start < apart; start += count) {
        const Number* from = x.data() + start;
        Number* to = spare.data() + start * factor;
        if (factor == 4) {
          split_in_four(from, to, start, count);
        } else {
          split(from, to, start, count, factor);
        }
      }
      count *= factor;
      x.swap(spare);
    }
  }

  void split_in_four(const Number* from, Number* to, int64_t start, int64_t count) const {
    const int64_t apart = size_ / 4;
    const Number w1 = roots_[start], w2 = roots_[2 * start], w3 = roots_[3 * start];
    for (int64_t i = 0; i < count; ++i) {
      const Number a = from[i], b = from[i + apart], c = from[i + 2 * apart],
                   d = from[i + 3 * apart];
      const Number turned{b.im - d.im, d.re - b.re};  // -i * (b - d)
      to[i] = (a + c) + (b + d);
      to[i + count] = (a - c + turned) * w1;
      to[i + 2 * count] = ((a + c) - (b + d)) * w2;
      to[i + 3 * count] = (a - c - turned) * w3;
    }
  }

  void split(const Number* from, Number* to, int64_t start, int64_t count, int64_t factor) const {
    const int64_t apart = size_ / factor;
    for (int64_t k = 0; k < factor; ++k) {
      const Number twiddle = roots_[k * start];
      for (int64_t i = 0; i < count; ++i) {
        Number sum = from[i];
        for (int64_t j = 1, turn = k * apart; j < factor; ++j) {
          sum = sum + from[i + j * apart] * roots_[turn];
          turn += k * apart;
          if (turn >= size_) turn -= size_;
        }
        to[i + k * count] = sum * twiddle;
      }
    }
  }

  int64_t length_;
  int64_t size_;  // of the passes
  std::vector<int64_t> factors_;
  Signal roots_;
  Signal chirp_;   // empty unless it convolves
  Signal filter_;  // the transform of the chirp's conjugate, over `size_`
};

// The tables cost about as much as one signal, so no binding keeps them. The inverse is the
// conjugate of the conjugate's transform.
template <typename T>
void fourier(const Call& call) {
  const Operand result = call.output();
  const int64_t n = result.dim(-2);
  const int64_t signals = result.size() / (2 * n);
  const double sign = call.flag("inverse") ? -1 : 1;
  const Transform transform(n);
  const int threads = signals > 1 && signals * n >= kMinParallelWork ? thread_count(call) : 1;
  parallel_for(threads, signals, [&](int /*thread*/, int64_t begin, int64_t end) {
    Signal x(transform.size());
    Signal spare(transform.size());
    for (int64_t signal = begin; signal < end; ++signal) {
      const T* from = call.input(0).data<T>() + signal * 2 * n;
      T* to = result.data<T>() + signal * 2 * n;
      if (!std::all_of(from, from + 2 * n, [](T part) { return std::isfinite(part); })) {
        std::fill_n(to, 2 * n, NAN);
        continue;
      }
      for (int64_t k = 0; k < n; ++k) x[k] = {from[2 * k], sign * from[2 * k + 1]};
      transform.apply(x, spare);
      for (int64_t k = 0; k < n; ++k) {
        to[2 * k] = static_cast<T>(x[k].re);
        to[2 * k + 1] = static_cast<T>(sign * x[k].im);
      }
    }
  });
}

template <typename T>
void add_fourier(Registrar& registrar, TenonDType dtype) {
  registrar.add_function<fourier<T>>({.op = "Fourier",
                                      .name = "stockham_fft",
                                      .dtype = dtype,
                                      .flags = TENON_KERNEL_EMPTY_INPUTS});
}

}  // namespace

void add_fourier_kernels(Registrar& registrar) {
  add_fourier<float>(registrar, TENON_DT_FLOAT);
  add_fourier<double>(registrar, TENON_DT_DOUBLE);
}

}  // namespace tenon::cpu
