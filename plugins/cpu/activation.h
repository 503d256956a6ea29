// The activation of a fused matmul or convolution.
#pragma once

#include <cmath>
#include <cstdint>

#include "tenon/plugin/call.h"

namespace tenon::cpu {

struct Activation {
  enum Kind { kNone, kRelu, kClip, kGelu, kGeluTanh, kSigmoid, kSwish, kTanh };

  // Declines one that it does not know.
  static Activation of(const plugin::Call& call);

  // Whether it does no more than keep values between `low` and `high`.
  bool is_clamp() const { return kind == kNone || kind == kRelu || kind == kClip; }

  Kind kind = kNone;
  float low = -INFINITY;
  float high = INFINITY;
};

// In place, on `rows` runs of `count` values that start `stride` apart. A clamp is left to the
// caller, who has the values in registers.
void activate(const Activation& activation, float* values, int64_t count, int64_t rows,
              int64_t stride);

}  // namespace tenon::cpu
