#include "plugins/cpu/products/panels.h"

#include <array>

#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kMinParallelWeights = 1 << 15;
constexpr int64_t kWidestPanel = 64;
// The depth that is moved at a time: a cache line of each column.
constexpr int64_t kBlockDepth = 16;

// The widest, unless a vector less leaves no narrow panel at the end.
int64_t panel_width(const TileKernel& kernel, int64_t columns) {
  const int64_t vectors = divide_up(columns, kernel.lanes);
  const int64_t most = kernel.most_vectors;
  const bool is_evener = most > 2 && divide_up(vectors, most - 1) == divide_up(vectors, most);
  return (is_evener ? most - 1 : most) * kernel.lanes;
}

// Where the panel has the weights that the host has at position `k` of the depth.
float* packed_row(const PlainWeights& plain, const Panel& panel, int64_t k) {
  return panel.weights + (k % plain.taps * plain.channels + k / plain.taps) * panel.width;
}

void pack_rows(const PlainWeights& plain, const float* values, const Panel& panel, int64_t begin,
               int64_t end) {
  for (int64_t k = begin; k < end; ++k) {
    float* const row = panel.weights + k * panel.width;
    std::copy_n(values + k * plain.columns + panel.first_column, panel.columns, row);
    std::fill(row + panel.columns, row + panel.width, 0.0F);
  }
}

void pack_columns(const PlainWeights& plain, const float* values, const Panel& panel, int64_t begin,
                  int64_t end) {
  std::array<std::array<float, kWidestPanel>, kBlockDepth> block{};
  for (int64_t first = begin; first < end; first += kBlockDepth) {
    const int64_t count = std::min(kBlockDepth, end - first);
    for (int64_t j = 0; j < panel.columns; ++j) {
      const float* column = values + (panel.first_column + j) * plain.depth() + first;
#pragma GCC unroll 4
      for (int64_t k = 0; k < count; ++k) block[k][j] = column[k];
    }
    for (int64_t k = 0; k < count; ++k)
      std::copy_n(block[k].data(), panel.width, packed_row(plain, panel, first + k));
  }
}

}  // namespace

Panels::Panels(const PlainWeights& plain, const float* values, int threads)
    : plain_(plain),
      set_(chosen_instruction_set()),
      kernel_(TileKernel::of(set_)),
      group_columns_(plain.columns / plain.groups),
      width_(panel_width(kernel_, group_columns_)),
      in_group_(divide_up(group_columns_, width_)),
      memory_(plain.groups * round_up(group_columns_, kernel_.lanes) * plain.depth() *
              sizeof(float)) {
  const int64_t depth = plain.depth();
  if (depth * plain.columns < kMinParallelWeights) threads = 1;
  parallel_for(threads, size(), [&](int /*thread*/, int64_t begin, int64_t end) {
    // Either way, the host's weights are read in the order that they lie in.
    if (plain.columns_first) {
      for (int64_t i = begin; i < end; ++i) pack_columns(plain, values, (*this)[i], 0, depth);
      return;
    }
    for (int64_t k = 0; k < depth; k += kBlockDepth) {
      for (int64_t i = begin; i < end; ++i)
        pack_rows(plain, values, (*this)[i], k, std::min(k + kBlockDepth, depth));
    }
  });
}

void Panels::restore(float* values) const {
  const int64_t depth_stride = plain_.columns_first ? 1 : plain_.columns;
  const int64_t column_stride = plain_.columns_first ? plain_.depth() : 1;
  for (int64_t i = 0; i < size(); ++i) {
    const Panel panel = (*this)[i];
    for (int64_t k = 0; k < plain_.depth(); ++k) {
      const float* row = packed_row(plain_, panel, k);
      float* const first = values + k * depth_stride + panel.first_column * column_stride;
      for (int64_t j = 0; j < panel.columns; ++j) first[j * column_stride] = row[j];
    }
  }
}

}  // namespace tenon::cpu
