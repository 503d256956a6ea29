// What becomes of sums while they are still in registers.
#pragma once

#include <cmath>
#include <cstdint>

namespace tenon::cpu {

// output = clamp(sum + bias + addend, low, high)
struct Finish {
  // The same for the part of the output that starts at `column` of a row, at `place` in all.
  Finish from(int64_t column, int64_t place) const {
    return {output + place, bias != nullptr ? bias + column : nullptr,
            addend != nullptr ? addend + place : nullptr, low, high};
  }

  float* output;
  const float* bias = nullptr;    // one for each column; may be null
  const float* addend = nullptr;  // laid out as the output is; may be null, or the output itself
  float low = -INFINITY;
  float high = INFINITY;
};

}  // namespace tenon::cpu
