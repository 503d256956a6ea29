#include "core/ops/taps.h"

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/indices.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

// The signed distances from the positions to `2 * reach` elements around them, in `weights`.
Taps neighbours(Value positions, const Dim& reach) {
  const Value counted = iota_along(positions.graph(), reach * 2, 0, positions.rank() + 1);
  const Value places =
      emit("Floor", {positions}) + cast(counted - dim_like(counted, reach - 1), positions.dtype());
  return {places, places - positions};
}

}  // namespace

Filter::Filter(const std::string& name, double a) : reach(name == "cubic" ? 2 : 1), slope(a) {
  if (name != "linear" && name != "cubic") invalid("unknown mode '", name, "'");
}

// The cubic is Keys's, in factors, so that it is exactly 0 at whole distances.
Value Filter::weight(Value distance) const {
  const Value one = scalar_like(distance, 1);
  const Value d = minimum(abs(distance), scalar_like(distance, static_cast<double>(reach)));
  if (reach == 1) return one - d;
  const Value near = (d * (slope + 2) - 1) * d - 1;
  const Value far = (d - 2) * (d - 2) * slope;
  return (d - 1) * select(less(d, one), near, far);
}

Taps taps_around(Value positions, const Filter& filter) {
  const auto [places, distances] = neighbours(positions, filter.reach);
  return {places, filter.weight(distances)};
}

Taps taps_around(Value positions, const Filter& filter, Value scale, const Dim& widest) {
  const auto [places, distances] = neighbours(positions, widest * filter.reach);
  return {places, filter.weight(distances * scale)};
}

Taps zeroed_outside(const Taps& taps, const Dim& size) {
  const Value outside = emit("Or", {less(taps.places, scalar_like(taps.places, 0)),
                                    less(dim_like(taps.places, size - 1), taps.places)});
  return {taps.places, select(outside, scalar_like(taps.weights, 0), taps.weights)};
}

Taps clamped(const Taps& taps, const Dim& size, const Dim& pitch) {
  const Value places = cast(taps.places, DType::int64);
  const Value inside = clamp(places, scalar_like(places, 0), dim_like(places, size - 1));
  return {pitch == 1 ? inside : inside * dim_like(inside, pitch), taps.weights};
}

Taps crossed(const Taps& a, const Taps& b) {
  const auto cross = [](const char* op, Value first, Value second) {
    const Shape points = subshape(first.shape(), 1, first.rank());
    const Value both = emit(op, {reshape(first, concatenated({first.dim(0), 1}, points)), second});
    return reshape(
        both, concatenated({first.dim(0) * second.dim(0)}, subshape(both.shape(), 2, both.rank())));
  };
  return {cross("Add", a.places, b.places), cross("Mul", a.weights, b.weights)};
}

Value interpolate(Value x, const Taps& taps, int64_t axis) {
  const Shape shape = broadcast_shapes(x.graph(), taps.places.shape(), taps.weights.shape());
  return emit("Interpolate",
              {x, broadcast(taps.places, shape), broadcast(cast(taps.weights, x.dtype()), shape)},
              {{"axis", axis}});
}

Value dim_like(Value like, const Dim& dim) {
  return cast(dim_value(like.graph(), dim), like.dtype());
}

Value clamp(Value x, Value low, Value high) { return minimum(maximum(x, low), high); }

Value as_float(Value x) {
  expect_dtype({x}, Domain::kOrdered);
  if (is_floating(x.dtype())) return widened(x);
  return cast(x, info(x.dtype()).bits < 32 ? DType::float32 : DType::float64);
}

}  // namespace tenon
