// The ops that resample images, or move blocks of them between axes.
#include <algorithm>
#include <cfloat>
#include <numbers>

#include "core/ops/arrays.h"
#include "core/ops/indices.h"
#include "core/ops/taps.h"
#include "frontends/tensorflow/operands.h"

namespace tenon::tensorflow {
namespace {

Value image_input(TfNode& node) {
  const Value x = node.input(0);
  expect_rank(x, "images", 4);
  if (!node.graph().assume_at_most(1, x.dim(1)) || !node.graph().assume_at_most(1, x.dim(2)))
    invalid("the images of ", to_string(x.shape()), " are empty");
  return x;
}

Shape size_of_result(TfNode& node, size_t index) {
  expect_shape(node.input(index), "a height and a width", {2});
  Shape sizes = node.sizes(index);
  if (!node.graph().assume_at_most(1, min(sizes[0], sizes[1])))
    invalid("the size ", to_string(sizes), " must be positive");
  return sizes;
}

Value real_iota(Graph& graph, const Dim& size, int64_t axis = 0, int64_t rank = 1) {
  return cast(iota_along(graph, size, axis, rank), DType::float32);
}

// One axis of a resize. It is all in float32 and in TensorFlow's order, whose rounding decides
// between two pixels.
struct Stretch {
  Stretch(TfNode& node, Dim from_size, Dim to_size)
      : from(std::move(from_size)),
        to(std::move(to_size)),
        aligns_corners(node.flag("align_corners")),
        uses_centres(node.flag("half_pixel_centers")),
        points(real_iota(node.graph(), to)) {
    if (aligns_corners && uses_centres)
      invalid("align_corners and half_pixel_centers exclude each other");
    const Dim ends = aligns_corners ? min(to - 1, 1) : 0;
    scale = dim_like(points, from - ends) / dim_like(points, to - ends);
  }

  Value positions() const { return uses_centres ? (points + 0.5) * scale - 0.5 : points * scale; }

  Dim from;
  Dim to;
  bool aligns_corners;
  bool uses_centres;
  Value points;  // 0, 1, ..., to - 1
  Value scale;   // pixels of the operand for each of the result
};

// Halves go up. The numbers are not negative.
Value round_half_up(Value x) {
  const Value whole = emit("Floor", {x});
  return whole + cast(at_most(scalar_like(x, 0.5), x - whole), x.dtype());
}

Value nearest(Value x, const Stretch& stretch, int64_t axis) {
  const Value scaled =
      (stretch.uses_centres ? stretch.points + 0.5 : stretch.points) * stretch.scale;
  const Value places =
      clamped({stretch.aligns_corners ? round_half_up(scaled) : scaled, {}}, stretch.from).places;
  if (!is_floating(x.dtype())) return gather(x, places, axis);
  return interpolate(x, {expanded(places, 0), scalar_like(x, 1)}, axis);
}

Value bilinear(Value x, const Stretch& stretch, int64_t axis) {
  const Taps taps = taps_around(stretch.positions(), Filter("linear"));
  return interpolate(cast(x, DType::float32), clamped(taps, stretch.from), axis);
}

// TensorFlow reads its weights from a table, with this many rows from one pixel to the next.
Value bicubic(Value x, const Stretch& stretch, int64_t axis) {
  constexpr double kRows = 1024;
  const Value positions = emit("Round", {stretch.positions() * kRows}) * (1 / kRows);
  Taps taps = taps_around(positions, Filter("cubic", stretch.uses_centres ? -0.5 : -0.75));
  if (stretch.uses_centres) {
    taps = zeroed_outside(taps, stretch.from);
    taps.weights = taps.weights / reduce(taps.weights, "sum", {0});
  }
  return interpolate(cast(x, DType::float32), clamped(taps, stretch.from), axis);
}

// Each pixel counts by how much of it the result's covers.
Value by_area(Value x, const Stretch& stretch, int64_t axis) {
  const Value start = stretch.points * stretch.scale;
  const Value end = (stretch.points + 1) * stretch.scale;
  const Dim reach =
      ceil_div(stretch.from, max(stretch.to - (stretch.aligns_corners ? 1 : 0), 1)) + 1;
  const Value places = emit("Floor", {start}) + real_iota(x.graph(), reach, 0, 2);
  const Value covered = emit("Relu", {minimum(places + 1, end) - maximum(places, start)});
  return interpolate(cast(x, DType::float32),
                     clamped({places, covered / stretch.scale}, stretch.from), axis);
}

auto resize(Value (*along)(Value x, const Stretch& stretch, int64_t axis)) {
  return [along](TfNode& node) {
    Value x = image_input(node);
    const Shape sizes = size_of_result(node, 1);
    for (const int64_t axis : {2, 1})
      x = along(x, Stretch(node, x.dim(axis), sizes[axis - 1]), axis);
    return x;
  };
}

// A filter of ScaleAndTranslate, as a function of a distance up to `radius`.
struct Kernel {
  double radius;
  std::function<Value(Value distance)> weight;
};

Kernel lanczos(double radius) {
  return {radius, [radius](Value d) {
            const Value angle = d * std::numbers::pi;
            const Value sincs = emit("Sin", {angle}) * emit("Sin", {angle * (1 / radius)}) *
                                radius / (angle * angle);
            return select(at_most(d, scalar_like(d, 1e-3)), scalar_like(d, 1), sincs);
          }};
}

// Mitchell and Netravali's cubic, with B = C = 1/3.
Value mitchell(Value d) {
  const Value near = (d * (7.0 / 6) - 2) * d * d + 8.0 / 9;
  const Value far = ((d * (-7.0 / 18) + 2) * d - 10.0 / 3) * d + 16.0 / 9;
  return select(less(d, scalar_like(d, 1)), near, far);
}

Kernel kernel_named(const std::string& name) {
  if (name == "lanczos1" || name == "lanczos3" || name == "lanczos5")
    return lanczos(name.back() - '0');
  if (name == "triangle") return {1, [](Value d) { return Filter("linear").weight(d); }};
  if (name == "keyscubic") return {2, [](Value d) { return Filter("cubic", -0.5).weight(d); }};
  if (name == "mitchellcubic") return {2, mitchell};
  if (name == "box") return {1, [](Value d) { return (emit("Sign", {-d + 0.5}) + 1) * 0.5; }};
  if (name != "gaussian") invalid("unknown kernel_type '", name, "'");
  return {1.5, [](Value d) {
            return select(less(d, scalar_like(d, 1.5)), exp(d * d * -2), zero_like(d));
          }};
}

// A pixel whose centre falls outside the operand is 0.
Value import_scale_and_translate(TfNode& node) {
  Value x = cast(image_input(node), DType::float32);
  const Shape sizes = size_of_result(node, 1);
  const Kernel kernel = kernel_named(node.text("kernel_type", "lanczos3"));
  expect_shape(node.input(2), "scales", {2});
  expect_shape(node.input(3), "translations", {2});
  node.require(less(zero_like(x), node.input(2)), "the scales must be positive");
  const Value steps = 1 / node.input(2);
  const Value one = scalar_like(steps, 1);
  const Value widths = node.flag("antialias", true) ? maximum(steps, one) : broadcast(one, {2});
  const Shape reaches =
      node.read_sizes(cast(emit("Ceil", {widths * kernel.radius}), DType::int32), "reach");
  for (const int64_t axis : {2, 1}) {
    const auto own = [&](Value pair) { return slice_axis(pair, 0, axis - 1, 1); };
    const Dim& size = x.dim(axis);
    const Value centres = (real_iota(node.graph(), sizes[axis - 1]) + 0.5) * own(steps) -
                          own(steps) * own(node.input(3));
    const Value first = emit("Relu", {emit("Ceil", {centres - own(widths) * kernel.radius - 0.5})});
    const Value places =
        first + real_iota(node.graph(), min(2 * max(reaches[axis - 1], 0) + 1, size), 0, 2);
    const Value distances = abs((places + 0.5 - centres) * (1 / own(widths)));
    const Value is_inside =
        both(negation(is_negative(centres)), at_most(centres, dim_like(x, size)));
    const Value counts = both(is_inside, at_most(distances, scalar_like(x, kernel.radius)));
    Taps taps =
        zeroed_outside({places, select(counts, kernel.weight(distances), zero_like(x))}, size);
    const Value total = reduce(taps.weights, "sum", {0});
    taps.weights = select(less(abs(total), scalar_like(x, 1000 * FLT_MIN)), zero_like(x),
                          taps.weights / total);
    x = interpolate(x, clamped(taps, size), axis);
  }
  return x;
}

// A box is two corners, as fractions of the image. Tables are [taps, boxes, rows, columns].
Value import_crop_and_resize(TfNode& node) {
  const Value x = cast(image_input(node), DType::float32);
  const Value boxes = node.input(1);
  expect_rank(boxes, "boxes", 2);
  expect_shape(boxes, "boxes", {boxes.dim(0), 4});
  expect_shape(node.input(2), "box indices", {boxes.dim(0)});
  const Shape sizes = size_of_result(node, 3);
  const std::string method = node.text("method", "bilinear");
  if (method != "bilinear" && method != "nearest") invalid("unknown method '", method, "'");
  node.require(is_finite(boxes), "the boxes must be finite");

  Values inside;
  const auto along = [&](int64_t i, const Dim& pitch) {
    const Value start = leading(slice_axis(boxes, 1, i, 1), 3);
    const Value end = leading(slice_axis(boxes, 1, i + 2, 1), 3);
    const Value last = dim_like(x, x.dim(1 + i) - 1);
    const Value gaps = dim_like(x, sizes[i] - 1);
    const Value spread =
        start * last + real_iota(node.graph(), sizes[i], 1 + i, 3) * ((end - start) * last / gaps);
    const Value positions = select(is_zero(gaps), (start + end) * 0.5 * last, spread);
    inside.push_back(both(negation(is_negative(positions)), at_most(positions, last)));
    const Value places = expanded(round_half_up(positions), 0);
    const Taps taps = method == "nearest"
                          ? Taps{places, broadcast(scalar_like(x, 1), places.shape())}
                          : taps_around(positions, Filter("linear"));
    return clamped(taps, x.dim(1 + i), pitch);
  };
  const Dim area = x.dim(1) * x.dim(2);
  const Value images = checked_indices(without_wrapping(node.input(2), x.dim(0)), x.dim(0));
  Taps rows = along(0, x.dim(2));
  rows.places = rows.places + leading(images, 3) * dim_value(node.graph(), area);
  const Value crops =
      interpolate(reshape(x, {x.dim(0) * area, x.dim(3)}), crossed(rows, along(1, 1)), 0);
  return select(leading(both(inside[0], inside[1]), 4), crops,
                scalar_like(x, node.real("extrapolation_value", 0)));
}

Value import_adjust_contrast(TfNode& node) {
  const Value x = float_input(node, 0);
  expect_rank_at_least(x, 3);
  const Value centre = mean(x, {x.rank() - 3, x.rank() - 2});
  return cast((x - centre) * scalar_input(node, 1, "a factor") + centre, node.input(0).dtype());
}

int64_t block_size(TfNode& node) {
  const auto size = node.required<int64_t>("block_size");
  if (size < 2) invalid("the block_size ", size, " must be 2 or more");
  expect_rank(node.input(0), "images", 4);
  return size;
}

Value depth_to_space(Value x, const Dim& b) {
  const Dim &n = x.dim(0), &h = x.dim(1), &w = x.dim(2), c = floor_div(x.dim(3), b * b);
  expect_shape(x, "whole blocks", {n, h, w, c * b * b});
  return reshape(transpose(reshape(x, {n, h, w, b, b, c}), {0, 1, 3, 2, 4, 5}),
                 {n, h * b, w * b, c});
}

Value space_to_depth(Value x, const Dim& b) {
  const Dim &n = x.dim(0), h = floor_div(x.dim(1), b), w = floor_div(x.dim(2), b), &c = x.dim(3);
  expect_shape(x, "whole blocks", {n, h * b, w * b, c});
  return reshape(transpose(reshape(x, {n, h, b, w, b, c}), {0, 1, 3, 2, 4, 5}),
                 {n, h, w, c * b * b});
}

auto in_either_layout(Value (*move)(Value x, const Dim& block)) {
  return [move](TfNode& node) {
    const int64_t block = block_size(node);
    if (has_channels_last(node)) return move(node.input(0), block);
    return transpose(move(transpose(node.input(0), to_channels_last(4)), block),
                     to_channels_first(4));
  };
}

// The operands of SpaceToBatch and its kin.
struct Blocks {
  explicit Blocks(TfNode& node) : x(node.input(0)) {
    const bool is_general = node.op().ends_with("ND");
    if (is_general) expect_rank(node.input(1), "a block shape", 1);
    sizes = to_shape(is_general ? node.ints(1) : Ints(2, block_size(node)));
    if (std::ranges::any_of(sizes, [](const Dim& size) { return size.value() < 1; }))
      invalid("the block shape ", to_string(sizes), " must be positive");
    const int64_t count = std::ssize(sizes);
    expect_rank_at_least(x, 1 + count);
    rest = subshape(x.shape(), 1 + count, x.rank());
    const auto [before, after] = margins_input(node, is_general ? 2 : 1, count);
    low = concatenated(concatenated({0}, before), Shape(rest.size(), 0));
    high = concatenated(concatenated({0}, after), Shape(rest.size(), 0));
    for (int64_t i = 0; i < count; ++i) to_batch.push_back(2 + 2 * i);
    to_batch.push_back(0);
    for (int64_t i = 0; i < count; ++i) to_batch.push_back(1 + 2 * i);
    to_batch.push_back(1 + 2 * count);
  }

  Value x;
  Shape sizes;
  Shape rest;  // the axes after those with blocks
  Shape low;
  Shape high;
  Ints to_batch;  // from [N, (blocks, size)..., rest] to [size..., N, blocks..., rest]
};

Value import_space_to_batch(TfNode& node) {
  const Blocks blocks(node);
  const Value x = pad(blocks.x, zero_like(blocks.x), blocks.low, blocks.high);
  Shape parts = {x.dim(0)};
  Shape shape = {x.dim(0) * product(blocks.sizes)};
  for (const Dim& size : blocks.sizes) {
    const Dim& length = x.dim(std::ssize(shape));
    shape.push_back(floor_div(length, size));
    if (!node.graph().assume_equal(shape.back() * size, length))
      invalid("blocks of ", to_string(blocks.sizes), " do not make up ", to_string(x.shape()));
    parts.insert(parts.end(), {shape.back(), size});
  }
  parts.push_back(product(blocks.rest));
  return reshape(transpose(reshape(x, parts), blocks.to_batch), concatenated(shape, blocks.rest));
}

Value import_batch_to_space(TfNode& node) {
  const Blocks blocks(node);
  const Value x = blocks.x;
  Shape shape = {floor_div(x.dim(0), product(blocks.sizes))};
  if (!node.graph().assume_equal(shape[0] * product(blocks.sizes), x.dim(0)))
    invalid("blocks of ", to_string(blocks.sizes), " do not make up the batch of ",
            to_string(x.shape()));
  Shape parts = concatenated(blocks.sizes, shape);
  for (const Dim& size : blocks.sizes) {
    parts.push_back(x.dim(std::ssize(shape)));
    shape.push_back(parts.back() * size);
  }
  parts.push_back(product(blocks.rest));
  shape = concatenated(shape, blocks.rest);
  const Value whole =
      reshape(transpose(reshape(x, parts), inverse_permutation(blocks.to_batch)), shape);
  for (size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] = shape[axis] - blocks.low[axis] - blocks.high[axis];
  return emit("Slice", {whole},
              {{"starts", blocks.low}, {"sizes", shape}, {"steps", Ints(x.rank(), 1)}});
}

}  // namespace

RuleTable image_rules() {
  return {
      {"ResizeNearestNeighbor", resize(nearest)},
      {"ResizeBilinear", resize(bilinear)},
      {"ResizeBicubic", resize(bicubic)},
      {"ResizeArea", resize(by_area)},
      {"ScaleAndTranslate", import_scale_and_translate},
      {"CropAndResize", import_crop_and_resize},
      {"AdjustContrastv2", import_adjust_contrast},
      {"DepthToSpace", in_either_layout(depth_to_space)},
      {"SpaceToDepth", in_either_layout(space_to_depth)},
      {"SpaceToBatch", import_space_to_batch},
      {"SpaceToBatchND", import_space_to_batch},
      {"BatchToSpace", import_batch_to_space},
      {"BatchToSpaceND", import_batch_to_space},
  };
}

}  // namespace tenon::tensorflow
