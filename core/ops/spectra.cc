#include "core/ops/spectra.h"

#include "core/ops/indices.h"
#include "core/ops/ops.h"
#include "core/ops/taps.h"

namespace tenon {
namespace {

// Complex signals of `length`, cut short or filled with zeros.
Value fitted(Value x, const Dim& length) {
  const int64_t axis = x.rank() - 2;
  if (x.dim(axis) != length) x = slice_axis(x, axis, 0, min(x.dim(axis), length));
  Shape high(x.rank(), 0);
  high[axis] = length - x.dim(axis);
  high.back() = 2 - x.dim(-1);
  Shape shape = x.shape();
  shape[axis] = length;
  shape.back() = 2;
  return reshape(pad(x, scalar_like(x, 0), Shape(x.rank(), 0), high), shape);
}

}  // namespace

Value spectrum(Value x, const Dim& length, bool one_sided) {
  const Value y = emit("Fourier", {fitted(x, length)});
  return one_sided ? slice_axis(y, y.rank() - 2, 0, floor_div(length, 2) + 1) : y;
}

Value signal_of(Value x, const Dim& length) {
  return emit("Fourier", {fitted(x, length)}, {{"inverse", true}}) / dim_like(x, length);
}

// Each frequency that has a mirror image counts twice, and the real part of the sum is the signal.
Value signal_of_one_side(Value x, const Dim& length) {
  const Value side = fitted(x, floor_div(length, 2) + 1);
  const Value k = iota_along(x.graph(), side.dim(-2), 0, 2);
  const Value is_mirrored =
      emit("And", {less(scalar_like(k, 0), k), less(k * 2, dim_like(k, length))});
  const Value y = signal_of(side * (cast(is_mirrored, x.dtype()) + 1), length);
  return slice_axis(y, y.rank() - 1, 0, 1);
}

}  // namespace tenon
