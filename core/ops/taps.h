// Tables for the op Interpolate, on which every rule that resamples or folds an image is built.
#pragma once

#include <string>

#include "core/graph/graph.h"

namespace tenon {

// For each point of a result, the places that it reads and their weights. Both are shaped
// [taps, points...].
struct Taps {
  Value places;
  Value weights;
};

// A function of the distance from a position to an element.
struct Filter {
  // `name` is "linear" or "cubic"; `a` is the latter's slope at the distance 1.
  explicit Filter(const std::string& name, double a = -0.75);

  Value weight(Value distance) const;

  int64_t reach;  // the distance from which the weight is 0
  double slope;
};

// The elements around each of `positions`. The places are floats still, and may lie outside.
Taps taps_around(Value positions, const Filter& filter);
// The same for a filter that is made wider by 1 / `scale`, which is at most `widest`. The weights
// are not normalised.
Taps taps_around(Value positions, const Filter& filter, Value scale, const Dim& widest);

// With no weight outside an axis of `size`.
Taps zeroed_outside(const Taps& taps, const Dim& size);
// With int64 places that are kept inside an axis of `size`, and then multiplied by `pitch`.
Taps clamped(const Taps& taps, const Dim& size, const Dim& pitch = 1);
// Each tap of `a` with each of `b`: places add and weights multiply. The points broadcast.
Taps crossed(const Taps& a, const Taps& b);

// `x` with `axis` replaced by the points. The places broadcast against the weights.
Value interpolate(Value x, const Taps& taps, int64_t axis);

// A scalar with the element type of `like`.
Value dim_like(Value like, const Dim& dim);
Value clamp(Value x, Value low, Value high);
// `x` in a float type that holds its values: float32 or float64.
Value as_float(Value x);

}  // namespace tenon
