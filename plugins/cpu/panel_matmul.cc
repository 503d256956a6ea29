#include "plugins/cpu/panel_matmul.h"

#include <array>

#include "plugins/cpu/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/panel_matmul.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/cache_control.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX2
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::FixedTag<float, kPanelWidth>;
using Vector = hn::Vec<Floats>;

// Twelve sums, two vectors of weights and one input fill the registers.
constexpr int kMostRows = 6;

int64_t panel_size(const PanelMatMul& job) {
  return (job.depth + kPanelWidth - 1) / kPanelWidth * kPanelWidth * kPanelWidth;
}

// The memory to fetch meanwhile: `step` bytes for each element of the depth.
struct Ahead {
  const char* address;
  int64_t step;
};

HWY_INLINE void store(Vector sum, const PanelMatMul& job, int64_t row, int64_t column) {
  const int64_t place = row * job.columns + column;
  if (job.bias != nullptr) sum = hn::Add(sum, hn::LoadU(Floats(), job.bias + column));
  if (job.residual != nullptr) sum = hn::Add(sum, hn::LoadU(Floats(), job.residual + place));
  hn::StoreU(sum, Floats(), job.output + place);
}

template <int kRows>
void multiply_block(const PanelMatMul& job, int64_t row, int64_t column, Ahead ahead) {
  const int64_t depth = job.depth;
  const float* input = job.input + row * depth;
  const float* left = job.weights + column / kPanelWidth * panel_size(job);
  const float* right = left + panel_size(job);
  std::array<Vector, kRows> left_sums;
  std::array<Vector, kRows> right_sums;
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) left_sums[i] = right_sums[i] = hn::Zero(Floats());
  for (int64_t k = 0; k < depth; ++k) {
    hwy::Prefetch(ahead.address + k * ahead.step);
    const Vector left_weights = hn::LoadU(Floats(), left + k * kPanelWidth);
    const Vector right_weights = hn::LoadU(Floats(), right + k * kPanelWidth);
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      const Vector x = hn::Set(Floats(), input[i * depth + k]);
      left_sums[i] = hn::MulAdd(x, left_weights, left_sums[i]);
      right_sums[i] = hn::MulAdd(x, right_weights, right_sums[i]);
    }
  }
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) {
    store(left_sums[i], job, row + i, column);
    store(right_sums[i], job, row + i, column + kPanelWidth);
  }
}

void multiply(const PanelMatMul& job, int64_t begin, int64_t end) {
  constexpr std::array kBlocks = {multiply_block<1>, multiply_block<2>, multiply_block<3>,
                                  multiply_block<4>, multiply_block<5>, multiply_block<6>};
  const int64_t blocks = (job.rows + kMostRows - 1) / kMostRows;
  const int64_t step = kPanelMatMulStep * static_cast<int64_t>(sizeof(float)) / blocks;
  for (int64_t column = begin; column < end; column += kPanelMatMulStep) {
    // Each block of rows fetches its share of the next two panels.
    const int64_t next = column + kPanelMatMulStep < end ? column + kPanelMatMulStep : column;
    const auto* upcoming =
        reinterpret_cast<const char*>(job.weights + next / kPanelWidth * panel_size(job));
    for (int64_t block = 0; block < blocks; ++block) {
      const int64_t first = job.rows * block / blocks;
      const int64_t count = job.rows * (block + 1) / blocks - first;
      kBlocks[count - 1](job, first, column, {upcoming + block * job.depth * step, step});
    }
  }
}

}  // namespace

PanelKernel panel_kernel() { return multiply; }
#else
PanelKernel panel_kernel() { return nullptr; }
#endif

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

HWY_EXPORT(panel_kernel);

PanelKernel find_panel_kernel() { return HWY_DYNAMIC_DISPATCH(panel_kernel)(); }

}  // namespace tenon::cpu
#endif
