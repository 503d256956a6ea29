// Fourier transforms, and the windows and filters that go with them. A signal's last axis holds a
// real number, or the two parts of a complex one.
#include <cmath>
#include <numbers>

#include "core/ops/indices.h"
#include "core/ops/spectra.h"
#include "core/ops/taps.h"
#include "frontends/onnx/rules.h"
#include "frontends/onnx/tensor_proto.h"

namespace tenon::onnx {
namespace {

Dim scalar_size(OnnxNode& node, size_t index, const char* what, int64_t least) {
  const Shape sizes = node.sizes(index);
  if (sizes.size() != 1 || !node.graph().assume_at_most(least, sizes[0]))
    invalid("expected one ", what, " of at least ", least, ", got ", to_string(sizes));
  return sizes[0];
}

bool is_complex_signal(Value x) {
  expect_dtype({x}, Domain::kFloats);
  expect_rank_at_least(x, 2);
  const int64_t parts = x.graph().fixed({x.dim(-1)})[0];
  if (parts != 1 && parts != 2) invalid("expected 1 or 2 parts, got ", to_string(x.shape()));
  return parts == 2;
}

Value import_dft(OnnxNode& node) {
  const Value given = node.input(0);
  const bool is_complex = is_complex_signal(given);
  const bool is_inverse = node.flag("inverse");
  const bool one_sided = node.flag("onesided");
  if (one_sided && is_complex != is_inverse)
    invalid("a one-sided transform takes a real signal, and its inverse a complex spectrum");
  const Ints axes = node.opset() < 20        ? Ints{node.integer("axis", 1)}
                    : node.optional_input(2) ? node.graph().fixed(node.sizes(2))
                                             : Ints{-2};
  expect_length("axis", std::ssize(axes), 1);
  const int64_t axis = normalize_axis(axes[0], given.rank());
  if (axis == given.rank() - 1) invalid("the last axis holds the parts, and cannot be transformed");
  Dim length = one_sided && is_inverse ? (given.dim(axis) - 1) * 2 : given.dim(axis);
  if (node.optional_input(1)) length = scalar_size(node, 1, "dft_length", 1);
  if (!node.graph().assume_at_most(1, length))
    invalid("a signal of ", to_string(given.shape()), " is too short along axis ", axis);

  Ints swap = axis_range(0, given.rank());
  std::swap(swap[axis], swap[given.rank() - 2]);
  const Value x = transpose(widened(given), swap);
  const Value y = !is_inverse ? spectrum(x, length, one_sided)
                  : one_sided ? signal_of_one_side(x, length)
                              : signal_of(x, length);
  return cast(transpose(y, swap), given.dtype());
}

Value import_stft(OnnxNode& node) {
  Graph& graph = node.graph();
  const Value x = node.input(0);
  const bool is_complex = is_complex_signal(x);
  if (x.rank() != 3) invalid("expected a signal of rank 3, got ", to_string(x.type()));
  const bool one_sided = node.flag("onesided", true);
  if (is_complex && one_sided) invalid("a one-sided transform takes a real signal");
  const Dim step = scalar_size(node, 1, "frame_step", 1);
  const Value window = node.optional_input(2);
  const Dim length = node.optional_input(3) ? scalar_size(node, 3, "frame_length", 1)
                     : window               ? product(window.shape())
                                            : x.dim(1);
  if (!graph.assume_at_most(1, length) || !graph.assume_at_most(length, x.dim(1)))
    invalid("a frame of ", length.to_string(), " does not fit a signal of ", to_string(x.shape()));

  const Dim count = floor_div(x.dim(1) - length, max(step, 1)) + 1;
  const Value places =
      iota_along(graph, count, 0, 2) * dim_value(graph, step) + iota_along(graph, length, 1, 2);
  Value frames = gather(widened(x), places, 1);
  if (window) {
    expect_dtype({x, window}, Domain::kFloats);
    expect_shape(window, "a window", {length});
    frames = frames * reshape(widened(window), {length, 1});
  }
  return cast(spectrum(frames, length, one_sided), x.dtype());
}

Value as_output_type(OnnxNode& node, Value x) {
  return cast(x, to_dtype(node.integer("output_datatype", 1)));
}

// a - b * cos(2 * pi * n / period) + c * cos(4 * pi * n / period)
auto cosine_window(double a, double b, double c) {
  return [=](OnnxNode& node) {
    const Dim size = scalar_size(node, 0, "size", 0);
    const Value n = cast(iota(node.graph(), size), DType::float64);
    const Value angle =
        n * (2 * std::numbers::pi) / dim_like(n, node.flag("periodic", true) ? size : size - 1);
    Value window = emit("Cos", {angle}) * -b + a;
    if (c != 0) window = window + emit("Cos", {angle * 2}) * c;
    return as_output_type(node, window);
  };
}

// The triangles' corners are equally spaced in log(1 + hertz / 700), and fall on whole bins.
Value import_mel_weights(OnnxNode& node) {
  Graph& graph = node.graph();
  const Dim bands = scalar_size(node, 0, "num_mel_bins", 0);
  const Dim length = scalar_size(node, 1, "dft_length", 0);
  const auto real = [&](size_t index) {
    return reshape(cast(node.input(index), DType::float64), {});
  };
  const auto mel = [&](size_t index) { return log(real(index) * (1.0 / 700) + 1); };
  const Value step = (mel(4) - mel(3)) / dim_like(mel(3), bands + 2);
  const auto corner = [&](double which) {
    const Value number = cast(iota(graph, bands), DType::float64) + which;
    const Value hertz = (exp(mel(3) + number * step) - 1) * 700;
    return emit("Floor", {hertz * dim_like(hertz, length + 1) / real(2)});
  };
  const Value left = corner(0), peak = corner(1), right = corner(2);
  const Value bin = cast(iota_along(graph, floor_div(length, 2) + 1, 0, 2), DType::float64);
  const Value slope =
      select(less(bin, peak), (bin - left) / (peak - left), (right - bin) / (right - peak));
  const Value zero = scalar_like(bin, 0);
  return as_output_type(node, select(equal(bin, peak), zero + 1, maximum(slope, zero)));
}

}  // namespace

RuleTable signal_rules() {
  return {
      {"DFT", import_dft},
      {"STFT", import_stft},
      {"HannWindow", cosine_window(0.5, 0.5, 0)},
      {"HammingWindow", cosine_window(25.0 / 46, 21.0 / 46, 0)},
      {"BlackmanWindow", cosine_window(0.42, 0.5, 0.08)},
      {"MelWeightMatrix", import_mel_weights},
  };
}

}  // namespace tenon::onnx
