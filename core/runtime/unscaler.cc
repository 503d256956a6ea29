#include "core/runtime/unscaler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cstddef>

namespace tenon {
namespace {

// A quotient must come out the same on every thread, whatever mode the application has set there.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

uint32_t bits_of(float value) { return std::bit_cast<uint32_t>(value); }

// The number near the quotient whose two lowest bits are those of `low`.
uint32_t guess(float product, float scale, uint32_t low) {
  const uint32_t below = bits_of(product / scale) - 1;
  return below + ((low - below) & 3);
}

// The loops over a chunk have a fixed length, so that they are vectorised. A byte has the low bits
// of four weights that are a quarter of a chunk apart.
constexpr int64_t kChunk = 256;
constexpr int64_t kQuarter = kChunk / 4;
constexpr int64_t kGroup = 8;
using Chunk = std::array<float, kChunk>;

int64_t size_of(const Channels& channels) {
  return channels.outer * channels.count * channels.inner;
}

const float* whole_chunk(const float* values, int64_t count, Chunk& padded) {
  if (count == kChunk) return values;
  std::copy_n(values, count, padded.begin());
  return padded.data();
}

// Calls `visit(first, count, scales)` for each chunk, with a scale for each of its elements.
template <typename Visit>
void for_each_chunk(const Channels& channels, const float* scales, const Visit& visit) {
  const DefaultFloatMode mode;
  // With room for the last group of a run to spill over.
  std::array<float, kChunk + kGroup> spread{};
  int64_t channel = 0;
  int64_t inner = 0;
  for (int64_t first = 0; first < size_of(channels); first += kChunk) {
    const int64_t count = std::min(kChunk, size_of(channels) - first);
    for (int64_t i = 0; i < count;) {
      const int64_t run = std::min(count - i, channels.inner - inner);
      const float scale = scales[channel];
      for (int64_t j = 0; j < run; j += kGroup) std::fill_n(&spread[i + j], kGroup, scale);
      i += run;
      inner += run;
      if (inner < channels.inner) continue;
      inner = 0;
      if (++channel == channels.count) channel = 0;
    }
    visit(first, count, spread.data());
  }
}

}  // namespace

Unscaler::Unscaler(Channels channels, const float* weights, const float* scales,
                   const float* products)
    : channels_(channels), scales_(scales, scales + channels.count) {
  // They then take half of the weights' own memory.
  const size_t most_exceptions = size_of(channels) * sizeof(float) / 2 / sizeof(Exception);
  low_bits_.reserve(size_of(channels) / 4 + kQuarter);
  Chunk last_weights{};
  Chunk last_products{};
  for_each_chunk(channels, scales, [&](int64_t first, int64_t count, const float* spread) {
    const float* const plain = whole_chunk(weights + first, count, last_weights);
    const float* const scaled = whole_chunk(products + first, count, last_products);
    const auto bits = [plain](int64_t i) { return bits_of(plain[i]); };
    std::array<uint8_t, kQuarter> low{};
    for (int64_t i = 0; i < kQuarter; ++i) {
      low[i] = (bits(i) & 3) | (bits(i + kQuarter) & 3) << 2 | (bits(i + 2 * kQuarter) & 3) << 4 |
               (bits(i + 3 * kQuarter) & 3) << 6;
    }
    low_bits_.insert(low_bits_.end(), low.begin(), low.end());
    const auto error_at = [&](int64_t i) { return guess(scaled[i], spread[i], bits(i)) ^ bits(i); };
    uint32_t errors = 0;
    for (int64_t i = 0; i < kChunk; ++i) errors |= error_at(i);
    for (int64_t i = 0; errors != 0 && is_usable_ && i < count; ++i) {
      if (error_at(i) != 0) exceptions_.push_back({first + i, bits(i)});
    }
    is_usable_ = exceptions_.size() <= most_exceptions;
  });
  exceptions_.shrink_to_fit();
}

void Unscaler::undo(float* values) const {
  for_each_chunk(channels_, scales_.data(), [&](int64_t first, int64_t count, const float* spread) {
    for (int64_t i = 0; i < count; ++i) {
      const uint32_t low = low_bits_[first / 4 + i % kQuarter] >> 2 * (i / kQuarter);
      values[first + i] = std::bit_cast<float>(guess(values[first + i], spread[i], low));
    }
  });
  for (const auto& [position, bits] : exceptions_) values[position] = std::bit_cast<float>(bits);
}

}  // namespace tenon
