// In assembly, since GCC 12's intrinsics do not say that they touch memory.
#include "plugins/cpu/quantized_amx.h"

#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "plugins/cpu/rounding.h"

namespace tenon::cpu {
namespace {

constexpr int64_t kRowBytes = 64;
constexpr int64_t kRegisterBytes = kAmxSize * kRowBytes;

// The first registers hold sums. Two for the inputs let a load overlap a product.
constexpr int kMostBlocks = 4;
constexpr int kInputRegister = 4;
constexpr int kWeightRegister = 6;

struct alignas(64) Configuration {
  uint8_t palette = 1;
  std::array<uint8_t, 15> reserved{};
  std::array<uint16_t, 16> row_bytes = {64, 64, 64, 64, 64, 64, 64};
  std::array<uint8_t, 16> rows = {16, 16, 16, 16, 16, 16, 16};
};
constexpr Configuration kConfiguration;

template <int kRegister>
void load(const void* from, int64_t stride) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(stride), "i"(kRegister) : "memory");
}

template <int kRegister>
void store(void* to) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)" ::"r"(to), "r"(kRowBytes), "i"(kRegister)
               : "memory");
}

template <int kBlock>
void add_products(const uint8_t* inputs, int64_t stride) {
  constexpr int kInputs = kInputRegister + kBlock % 2;
  load<kInputs>(inputs, stride);
  asm volatile("tdpbusd %%tmm%c0, %%tmm%c1, %%tmm%c2" ::"i"(kWeightRegister), "i"(kInputs),
               "i"(kBlock));
}

class Product {
 public:
  Product(const ByteRows& rows, const int32_t* first, const FoursPanel& panel, int32_t* tile)
      : rows_(rows), first_(first), panel_(panel), tile_(tile) {
    const int64_t rest = panel.steps % kAmxSize * kRowBytes;
    if (rest == 0) return;
    std::fill(last_weights_.begin(), last_weights_.end() - rest, 0);
    std::copy_n(panel.weights + panel.steps * kRowBytes - rest, rest, last_weights_.end() - rest);
  }

  // Blocks of kAmxSize rows, from `row` on. The last of all overlaps the one before it.
  template <int... kBlock>
  void multiply(int64_t row, std::integer_sequence<int, kBlock...> /*blocks*/) const {
    const std::array starts = {std::min(row + kBlock * kAmxSize, rows_.count - kAmxSize)...};
    const auto add_steps = [&](const int8_t* weights, int64_t step) {
      load<kWeightRegister>(weights, kRowBytes);
      (add_products<kBlock>(rows_.values + starts[kBlock] * rows_.stride + 4 * step, rows_.stride),
       ...);
    };
    (load<kBlock>(first_, 0), ...);
    int64_t step = 0;
    for (; step + kAmxSize <= panel_.steps; step += kAmxSize) {
      const int8_t* const weights = panel_.weights + step * kRowBytes;
      add_steps(weights, step);
      // The same part of the next panel.
      for (int64_t i = 0; row == 0 && i < kAmxSize; ++i)
        __builtin_prefetch(weights + (panel_.steps + i) * kRowBytes, 0, 2);
    }
    if (step < panel_.steps) add_steps(last_weights_.data(), panel_.steps - kAmxSize);
    (store<kBlock>(tile_ + starts[kBlock] * kTileColumns), ...);
  }

  template <int kBlocks = kMostBlocks>
  void multiply_from(int64_t row) const {
    if constexpr (kBlocks > 1) {
      if (divide_up(rows_.count - row, kAmxSize) < kBlocks) return multiply_from<kBlocks - 1>(row);
    }
    multiply(row, std::make_integer_sequence<int, kBlocks>());
  }

 private:
  ByteRows rows_;
  const int32_t* first_;
  const FoursPanel& panel_;
  int32_t* tile_;
  // The last kAmxSize steps, with zeros for those that a whole register has taken. So no input is
  // read past its row.
  alignas(64) std::array<int8_t, kRegisterBytes> last_weights_;
};

}  // namespace

bool has_amx() {
  static const bool is_usable = [] {
    constexpr unsigned kTilesAndBytes = 3U << 24;
    constexpr int kRequestPermission = 0x1023;
    constexpr int kTileData = 18;
    unsigned features = 0;
    unsigned unused = 0;
    __get_cpuid_count(7, 0, &unused, &unused, &unused, &features);
    return (features & kTilesAndBytes) == kTilesAndBytes &&
           syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
  }();
  return is_usable;
}

// Other libraries configure the registers too, so no state is kept between calls.
void multiply_with_amx(const ByteRows& rows, const int32_t* first, const FoursPanel& panel,
                       int32_t* tile) {
  const Product product(rows, first, panel, tile);
  asm volatile("ldtilecfg %0" ::"m"(kConfiguration));
  for (int64_t row = 0; row < rows.count; row += kMostBlocks * kAmxSize) product.multiply_from(row);
  asm volatile("tilerelease");
}

}  // namespace tenon::cpu
