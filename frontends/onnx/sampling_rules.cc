// The ops that read an image at positions which are data. They see it as rows of channels.
#include "core/ops/indices.h"
#include "core/ops/taps.h"
#include "frontends/onnx/windows.h"

namespace tenon::onnx {
namespace {

// Folds places into [low, high], as mirrors at both ends would.
Value reflected(Value places, Value low, Value high) {
  const Value period = maximum((high - low) * 2, scalar_like(low, 1));
  const Value distance = abs(places - low);
  const Value phase = distance - emit("Floor", {distance / period}) * period;
  return low + minimum(phase, period - phase);
}

// The taps along one axis of `size`, for coordinates that span it from -1 to 1.
Taps grid_taps(Value coordinates, const Dim& size, const std::string& mode,
               const std::string& padding, bool aligns_corners) {
  const Value length = dim_like(coordinates, size);
  Value positions = aligns_corners ? (coordinates + 1) * 0.5 * (length - 1)
                                   : ((coordinates + 1) * length - 1) * 0.5;
  const Value low = scalar_like(length, aligns_corners ? 0 : -0.5);
  const Value high = length - 1 - low;
  // Beyond the filter's reach all positions are alike, the infinite ones too.
  if (padding != "reflection") positions = clamp(positions, low - 3, high + 3);
  Taps taps;
  if (mode == "nearest") {
    taps.places = reshape(emit("Round", {positions}), concatenated({1}, positions.shape()));
    taps.weights = broadcast(scalar_like(positions, 1), taps.places.shape());
  } else {
    taps = taps_around(positions, Filter(mode));
  }
  if (padding == "zeros") return zeroed_outside(taps, size);
  if (padding == "reflection") return {reflected(taps.places, low, high), taps.weights};
  if (padding != "border") invalid("unknown padding_mode '", padding, "'");
  return taps;
}

// Joins the taps that `along(axis)` gives for each of the spatial axes `sizes`. `image` says which
// of the images that lie one after another each point reads.
template <typename Along>
Taps image_taps(const Shape& sizes, Value image, const Along& along) {
  const int64_t spatial = std::ssize(sizes);
  Taps all;
  for (int64_t i = 0; i < spatial; ++i) {
    Taps own = clamped(along(i), sizes[i], product(subshape(sizes, i + 1, spatial)));
    if (i == 0) own.places = own.places + image * dim_like(image, product(sizes));
    all = i == 0 ? own : crossed(all, own);
  }
  return all;
}

Value import_grid_sample(OnnxNode& node) {
  const Value x = node.input(0);
  const Value grid = node.input(1);
  const Shape sizes = spatial_shape(x);
  const int64_t spatial = std::ssize(sizes);
  std::string mode = node.text("mode", "linear");
  if (mode == "bilinear" || mode == "bicubic") mode.erase(0, 2);  // their names until opset 20
  const std::string padding = node.text("padding_mode", "zeros");
  const bool aligns_corners = node.flag("align_corners");
  expect_dtype({grid}, Domain::kFloats);
  expect_rank_at_least(grid, x.rank());
  const Shape points = concatenated({x.dim(0)}, subshape(grid.shape(), 1, 1 + spatial));
  expect_shape(grid, "a grid", concatenated(points, {spatial}));

  const Value image = iota_along(node.graph(), x.dim(0), 0, 1 + spatial);
  const Taps taps = image_taps(sizes, image, [&](int64_t i) {
    // The grid names the axes backwards.
    const Value coordinates = slice_axis(widened(grid), 1 + spatial, spatial - 1 - i, 1);
    return grid_taps(reshape(coordinates, points), sizes[i], mode, padding, aligns_corners);
  });
  const Value rows = reshape(transpose(as_float(x), to_channels_last(x.rank())),
                             {x.dim(0) * product(sizes), x.dim(1)});
  return cast(transpose(interpolate(rows, taps, 0), to_channels_first(x.rank())), x.dtype());
}

Value import_affine_grid(OnnxNode& node) {
  const Value given = node.input(0);
  const Shape shape = node.sizes(1);
  const int64_t spatial = std::ssize(shape) - 2;
  if (spatial != 2 && spatial != 3) invalid("expected 4 or 5 sizes, got ", to_string(shape));
  expect_dtype({given}, Domain::kFloats);
  expect_shape(given, "matrices", {shape[0], spatial, spatial + 1});
  const bool aligns_corners = node.flag("align_corners");
  const auto column = [&](int64_t index) {
    const Shape spread = concatenated(concatenated({given.dim(0)}, Shape(spatial, 1)), {spatial});
    return reshape(slice_axis(widened(given), 2, index, 1), spread);
  };
  Value grid = column(spatial);
  for (int64_t i = 0; i < spatial; ++i) {
    const Dim& size = shape[2 + i];
    const Value x = cast(iota_along(node.graph(), size, 1 + i, 2 + spatial), grid.dtype());
    const Value coordinates = aligns_corners ? x * 2 / dim_like(x, max(size - 1, 1)) - 1
                                             : (x * 2 + 1) / dim_like(x, size) - 1;
    grid = grid + coordinates * column(spatial - 1 - i);
  }
  return cast(grid, given.dtype());
}

// Samples each window's elements, lays the windows end to end, and convolves those.
Value import_deform_conv(OnnxNode& node) {
  Graph& graph = node.graph();
  const Value x = node.input(0);
  const Value w = node.input(1);
  const Shape sizes = spatial_shape(x);
  const Shape window = kernel_shape(node, w);
  const Windows windows(node, x, window);
  const int64_t spatial = std::ssize(sizes);
  const int64_t parts = node.integer("offset_group", 1);
  if (parts < 1 || !graph.assume_equal(x.dim(1), floor_div(x.dim(1), parts) * parts))
    invalid("cannot divide the channels of ", to_string(x.shape()), " into ", parts, " groups");
  Shape counts;
  for (int64_t i = 0; i < spatial; ++i) counts.push_back(windows.count(sizes[i], i));
  const Dim &batch = x.dim(0), points = product(counts), elements = product(window);

  // [N, parts * elements * depth, counts...] becomes [depth, N, points, elements, parts].
  const auto by_point = [&](Value field, const char* what, int64_t depth) {
    expect_dtype({x, field}, Domain::kFloats);
    expect_shape(field, what, concatenated({batch, elements * parts * depth}, counts));
    return transpose(reshape(widened(field), {batch, parts, elements, depth, points}),
                     {3, 0, 4, 2, 1});
  };
  const Value offsets = by_point(node.input(2), "offsets", spatial);
  const Value image =
      iota_along(graph, batch, 0, 4) * dim_value(graph, parts) + iota_along(graph, parts, 3, 4);
  Taps taps = image_taps(sizes, image, [&](int64_t i) {
    const Value regular =
        iota_along(graph, counts[i], i, 2 * spatial) * dim_value(graph, windows.strides[i]) +
        iota_along(graph, window[i], spatial + i, 2 * spatial) *
            dim_value(graph, windows.dilations[i]) -
        dim_value(graph, windows.low[i]);
    const Value base = broadcast(cast(regular, offsets.dtype()), concatenated(counts, window));
    const Value offset = reshape(slice_axis(offsets, 0, i, 1), subshape(offsets.shape(), 1, 5));
    const Value positions = reshape(base, {points, elements, 1}) + offset;
    return zeroed_outside(taps_around(positions, Filter("linear")), sizes[i]);
  });
  if (const Value mask = node.optional_input(4))
    taps.weights = taps.weights * by_point(mask, "a mask", 1);

  const Dim depth = floor_div(x.dim(1), parts);
  const Value split = reshape(widened(x), {batch, parts, depth, product(sizes)});
  const Value rows =
      reshape(transpose(split, {0, 1, 3, 2}), {batch * parts * product(sizes), depth});
  const Value samples = reshape(interpolate(rows, taps, 0), {batch, points * elements, x.dim(1)});
  Value y = emit("Conv", {cast(samples, x.dtype()), reshape(w, {w.dim(0), w.dim(1), elements})},
                 {{"groups", node.integer("group", 1)},
                  {"strides", graph.fixed({elements})},
                  {"dilations", Ints{1}},
                  {"low", Shape{0}},
                  {"high", Shape{0}}});
  if (const Value bias = node.optional_input(3)) {
    expect_shape(bias, "a bias", {w.dim(0)});
    y = y + bias;
  }
  return transpose(reshape(y, concatenated(concatenated({batch}, counts), {w.dim(0)})),
                   to_channels_first(x.rank()));
}

}  // namespace

RuleTable sampling_rules() {
  return {
      {"GridSample", import_grid_sample},
      {"AffineGrid", import_affine_grid},
      {"DeformConv", import_deform_conv},
  };
}

}  // namespace tenon::onnx
