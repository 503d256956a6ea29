#include "plugins/cpu/products/tile.h"

#include <array>
#include <atomic>
#include <utility>

#include "plugins/cpu/highway_targets.h"
#include "plugins/cpu/rounding.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/products/tile.cc"
// clang-format off
#include <hwy/foreach_target.h>
#include "plugins/cpu/products/finish_vectors.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

// Six rows of sums, a row of weights and one input fill the 32 or 16 registers.
constexpr int kMostVectors = kLanes == 16 ? 4 : kLanes == 8 ? 2 : 1;
constexpr int64_t kFloatsInCacheLine = 16;

template <int kVectors>
constexpr int kLines = divide_up(kVectors* kLanes, kFloatsInCacheLine);

// Into the second-level cache.
HWY_INLINE void fetch(const void* address) { __builtin_prefetch(address, 0, 2); }

// `blocks` blocks of `kRows` rows, from `row` on. For each element of the depth it fetches
// `kFetches` cache lines, and moves `step` bytes ahead.
template <int kVectors, int kRows, int kFetches>
void multiply_blocks(const Tile& tile, int64_t row, int64_t blocks, const char* ahead,
                     int64_t step) {
  const int64_t stride = tile.input_stride;
  for (; blocks > 0; --blocks, row += kRows) {
    if (tile.next_place != 0) {
      int64_t place = row * tile.output_stride + tile.next_place;
      TENON_UNROLLED(i, kRows) {
        TENON_UNROLLED(line, kLines<kVectors>)
          claim(tile.finish.output + place + line * kFloatsInCacheLine);
        place += tile.output_stride;
      }
    }
    Sums<kRows, kVectors> sums(0);
    const float* input = tile.input + row * stride;
    const float* const end = input + tile.depth;
    const float* weights = tile.weights;
    do {
      TENON_UNROLLED(line, kFetches) fetch(ahead + line * kFloatsInCacheLine * sizeof(float));
      ahead += step;
      std::array<Vector, kVectors> w;
      TENON_UNROLLED(j, kVectors) w[j] = load(weights + j * kLanes);
      TENON_UNROLLED(i, kRows) {
        const Vector x = all(input[i * stride]);
        TENON_UNROLLED(j, kVectors) sums.rows[i][j] = hn::MulAdd(x, w[j], sums.rows[i][j]);
      }
      weights += kVectors * kLanes;
    } while (++input != end);
    // What follows is read only now, since the loop has no register to spare.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    sums.finish(tile.finish, 0, row * tile.output_stride, tile.output_stride,
                tile.columns - (kVectors - 1) * kLanes);
  }
}

template <int kVectors, int kFetches, int... kIndices>
void multiply_rows(const Tile& tile, int64_t blocks,
                   std::integer_sequence<int, kIndices...> /*rows*/) {
  constexpr std::array kBlocks = {multiply_blocks<kVectors, kIndices + 1, kFetches>...};
  // Each block fetches its share.
  const int64_t step = divide_up(tile.ahead_size * sizeof(float), blocks * tile.depth);
  const auto* ahead = reinterpret_cast<const char*>(step > 0 ? tile.ahead : tile.weights);
  // Blocks of nearly one size, since a small one has too few sums to keep the processor busy.
  const int64_t least = tile.rows / blocks;
  const int64_t larger = tile.rows % blocks;
  if (larger > 0) kBlocks[least](tile, 0, larger, ahead, step);
  kBlocks[least - 1](tile, larger * (least + 1), blocks - larger,
                     ahead + larger * tile.depth * step, step);
}

template <int kVectors = kMostVectors>
void multiply(const Tile& tile) {
  if constexpr (kVectors > 1) {
    if (tile.columns <= (kVectors - 1) * kLanes) return multiply<kVectors - 1>(tile);
  }
  constexpr auto kRows = std::make_integer_sequence<int, TileKernel::kRows>();
  const int64_t blocks = divide_up(tile.rows, TileKernel::kRows);
  if (tile.ahead_size > blocks * tile.depth * kFloatsInCacheLine)
    return multiply_rows<kVectors, kLines<kVectors>>(tile, blocks, kRows);
  multiply_rows<kVectors, 1>(tile, blocks, kRows);
}

}  // namespace

TileKernel tile_kernel() { return {kLanes, kMostVectors, multiply<>}; }

}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

TileKernel TileKernel::of(InstructionSet set) { return TENON_BUILD_FOR(set, tile_kernel)(); }

}  // namespace tenon::cpu
#endif
