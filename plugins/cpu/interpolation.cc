// Interpolate: weighted sums of rows, on which resizing and sampling are built.
#include <algorithm>

#include "plugins/cpu/kernels.h"
#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

// In products. Below this, waking a thread costs more than it saves.
constexpr int64_t kMinParallelWork = 1 << 16;

// The operand is [outer, size, inner], the tables [taps, points], the result [outer, points,
// inner].
class Interpolation {
 public:
  explicit Interpolation(const Call& call)
      : x_(call.input(0).data<float>()),
        indices_(call.input(1).data<int64_t>()),
        weights_(call.input(2).data<float>()),
        y_(call.output().data<float>()),
        taps_(call.input(1).dim(0)),
        points_(plugin::product(call.input(1).dims().subspan(1))) {
    const plugin::Dims dims = call.input(0).dims();
    const int64_t axis = call.integer("axis");
    outer_ = plugin::product(dims.first(axis));
    size_ = dims[axis];
    inner_ = plugin::product(dims.subspan(axis + 1));
  }

  void run(int threads) const {
    for (const int64_t index : std::span(indices_, taps_ * points_))
      plugin::checked_index(index, size_);
    if (outer_ * points_ * inner_ * taps_ < kMinParallelWork) threads = 1;
    parallel_for(threads, outer_ * points_, [&](int /*thread*/, int64_t begin, int64_t end) {
      while (begin < end) {
        const int64_t plane = begin / points_;
        const int64_t first = begin % points_;
        const int64_t last = std::min(points_, first + end - begin);
        const float* x = x_ + plane * size_ * inner_;
        float* y = y_ + plane * points_ * inner_;
        if (inner_ == 1) {
          sum_elements(x, y, first, last);
        } else {
          for (int64_t point = first; point < last; ++point) sum_rows(x, y + point * inner_, point);
        }
        begin += last - first;
      }
    });
  }

 private:
  int64_t place(int64_t entry) const {
    return indices_[entry] < 0 ? indices_[entry] + size_ : indices_[entry];
  }

  void sum_elements(const float* x, float* y, int64_t first, int64_t last) const {
    for (int64_t point = first; point < last; ++point) {
      float sum = 0;
      for (int64_t entry = point; entry < taps_ * points_; entry += points_) {
        if (weights_[entry] != 0) sum += weights_[entry] * x[place(entry)];
      }
      y[point] = sum;
    }
  }

  void sum_rows(const float* x, float* y, int64_t point) const {
    const int64_t length = inner_;
    bool is_first = true;
    for (int64_t entry = point; entry < taps_ * points_; entry += points_) {
      const float weight = weights_[entry];
      if (weight == 0) continue;
      const float* row = x + place(entry) * length;
      if (is_first) {  // NOLINT(bugprone-branch-clone): the check does not look into the loops
#pragma omp simd
        for (int64_t i = 0; i < length; ++i) y[i] = weight * row[i];
      } else {
#pragma omp simd
        for (int64_t i = 0; i < length; ++i) y[i] += weight * row[i];
      }
      is_first = false;
    }
    if (is_first) std::fill_n(y, length, 0.0F);
  }

  const float* x_;
  const int64_t* indices_;
  const float* weights_;
  float* y_;
  int64_t taps_;
  int64_t points_;
  int64_t outer_;
  int64_t size_;
  int64_t inner_;
};

void interpolate(const Call& call) { Interpolation(call).run(thread_count(call)); }

}  // namespace

void add_interpolation_kernel(Registrar& registrar) {
  registrar.add_function<interpolate>({.op = "Interpolate",
                                       .name = "weighted_rows",
                                       .dtype = TENON_DT_FLOAT,
                                       .flags = TENON_KERNEL_EMPTY_INPUTS});
}

}  // namespace tenon::cpu
