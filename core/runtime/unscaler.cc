#include "core/runtime/unscaler.h"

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

template <typename Visit>
void for_each_scale(const Channels& channels, const float* scales, const Visit& visit) {
  const DefaultFloatMode mode;
  int64_t position = 0;
  for (int64_t outer = 0; outer < channels.outer; ++outer) {
    for (int64_t channel = 0; channel < channels.count; ++channel) {
      const float scale = scales[channel];
      for (int64_t inner = 0; inner < channels.inner; ++inner) visit(position++, scale);
    }
  }
}

}  // namespace

Unscaler::Unscaler(Channels channels, const float* weights, const float* scales,
                   const float* products)
    : channels_(channels), scales_(scales, scales + channels.count) {
  const int64_t size = channels.outer * channels.count * channels.inner;
  // They then take half of the weights' own memory.
  const size_t most_exceptions = size * sizeof(float) / 2 / sizeof(Exception);
  low_bits_.resize((size + 3) / 4);
  uint8_t* const low_bits = low_bits_.data();
  uint32_t recent = 0;
  for_each_scale(channels, scales, [&](int64_t i, float scale) {
    const uint32_t bits = bits_of(weights[i]);
    recent = (i & 3) == 0 ? bits & 3 : recent | (bits & 3) << 2 * (i & 3);
    low_bits[i >> 2] = static_cast<uint8_t>(recent);
    if (guess(products[i], scale, bits) == bits) return;
    is_usable_ = exceptions_.size() < most_exceptions;
    if (is_usable_) exceptions_.push_back({i, bits});
  });
  exceptions_.shrink_to_fit();
}

void Unscaler::undo(float* values) const {
  for_each_scale(channels_, scales_.data(), [&](int64_t i, float scale) {
    values[i] = std::bit_cast<float>(guess(values[i], scale, low_bits_[i >> 2] >> 2 * (i & 3)));
  });
  for (const auto& [position, bits] : exceptions_) values[position] = std::bit_cast<float>(bits);
}

}  // namespace tenon
