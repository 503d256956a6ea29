// The ops on boxes: pooling inside them, and choosing among those that overlap.
#include "core/ops/indices.h"
#include "core/ops/taps.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {
namespace {

// Regions of a batch of images, each cut into bins. Tables are [taps, regions, rows, columns].
class Regions {
 public:
  // The corners are the last four of `columns`: x, y, x, y.
  Regions(OnnxNode& node, int64_t columns, Ints bins)
      : node_(node), x_(node.input(0)), rois_(node.input(1)), bins_(std::move(bins)) {
    expect_dtype({x_, rois_}, Domain::kFloats);
    if (x_.rank() != 4) invalid("expected images of rank 4, got ", to_string(x_.type()));
    expect_rank_at_least(rois_, 2);
    expect_shape(rois_, "regions", {count(), columns});
    if (bins_.size() != 2 || bins_[0] < 1 || bins_[1] < 1)
      invalid("expected two positive numbers of bins, got [", join(bins_), "]");
    scale_ = node.real("spatial_scale", 1);
  }

  const Dim& count() const { return rois_.dim(0); }
  // `axis` is 0 for the height and 1 for the width.
  const Dim& size(int64_t axis) const { return x_.dim(2 + axis); }
  double bins(int64_t axis) const { return static_cast<double>(bins_[axis]); }

  Value column(const Dim& index) const {
    return reshape(slice_axis(widened(rois_), 1, index, 1), {count(), 1, 1});
  }
  Value start(int64_t axis) const { return column(rois_.dim(1) - 3 - axis) * scale_; }
  Value end(int64_t axis) const { return column(rois_.dim(1) - 1 - axis) * scale_; }
  Value bin_numbers(int64_t axis) const {
    return cast(iota_along(node_.graph(), bins_[axis], 1 + axis, 3), widened(rois_).dtype());
  }

  // The greatest of each axis's `counts`, and at least 1. The tables have room for that many.
  Shape read_greatest(const Values& counts) const {
    Values greatest;
    for (const Value each : counts) {
      const Value most = reduce(cast(each, DType::int64), "max", {0, 1, 2});
      greatest.push_back(reshape(most, {1}));
    }
    Shape sizes = node_.read_sizes(emit("Concat", greatest, {{"axis", 0}}), "samples");
    for (Dim& size : sizes) size = max(size, 1);
    return sizes;
  }

  // From the taps along each axis, whose places may lie outside, and each region's image.
  Taps joined(const Taps& down, const Taps& across, Value images) const {
    const Value image =
        without_wrapping(reshape(cast(images, DType::int64), {count(), 1, 1}), x_.dim(0));
    // An image far out of range must not come back into it by overflowing.
    const Value first = minimum(image, dim_like(image, x_.dim(0))) * dim_like(image, area());
    Taps rows = clamped(down, size(0), size(1));
    rows.places = rows.places + first;
    return crossed(rows, clamped(across, size(1)));
  }

  // The images as rows of channels.
  Value rows() const {
    return reshape(transpose(widened(x_), {0, 2, 3, 1}), {x_.dim(0) * area(), x_.dim(1)});
  }
  // From the bins with their channels last.
  Value result(Value bins) const {
    const Value all = reshape(bins, {count(), bins_[0], bins_[1], x_.dim(1)});
    return cast(transpose(all, {0, 3, 1, 2}), x_.dtype());
  }

  // The greatest of each bin's elements times their weights. The weight 0 gives 0.
  Value greatest(const Taps& taps) const {
    const Value weights = reshape(taps.weights, concatenated(taps.weights.shape(), {1}));
    const Value zero = scalar_like(weights, 0);
    const Value terms = gather(rows(), taps.places, 0) * weights;
    return result(reduce(select(equal(weights, zero), zero, terms), "max", {0}));
  }

 private:
  Dim area() const { return size(0) * size(1); }

  OnnxNode& node_;
  Value x_;
  Value rois_;
  Ints bins_;
  double scale_;
};

Value import_roi_align(OnnxNode& node) {
  const Regions regions(node, 4,
                        {node.integer("output_height", 1), node.integer("output_width", 1)});
  const Value images = node.input(2);
  expect_dtype({images}, Domain::kIntegers);
  expect_shape(images, "batch indices", {regions.count()});
  const std::string mode = node.text("mode", "avg");
  if (mode != "avg" && mode != "max") invalid("unknown mode '", mode, "'");
  const std::string coordinates = node.text("coordinate_transformation_mode",
                                            node.opset() < 16 ? "output_half_pixel" : "half_pixel");
  if (coordinates != "half_pixel" && coordinates != "output_half_pixel")
    invalid("unknown coordinate_transformation_mode '", coordinates, "'");
  const int64_t ratio = node.integer("sampling_ratio", 0);
  if (ratio < 0) invalid("the sampling_ratio ", ratio, " must not be negative");

  const double shift = coordinates == "half_pixel" ? 0.5 : 0;
  Values starts, bin_sizes, samples;
  for (const int64_t axis : {0, 1}) {
    starts.push_back(regions.start(axis) - shift);
    Value length = regions.end(axis) - shift - starts[axis];
    if (shift == 0) length = maximum(length, scalar_like(length, 1));
    bin_sizes.push_back(length / scalar_like(length, regions.bins(axis)));
    samples.push_back(ratio > 0 ? dim_like(length, ratio) : emit("Ceil", {bin_sizes[axis]}));
  }
  const Shape room = ratio > 0 ? Shape{ratio, ratio} : regions.read_greatest(samples);

  const auto along = [&](int64_t axis) {
    const Value count = samples[axis];
    const Value zero = scalar_like(count, 0);
    const Value size = dim_like(count, regions.size(axis));
    const Value number = cast(iota_along(node.graph(), room[axis], 0, 4), count.dtype());
    // Spare room repeats the last sample: a maximum does not mind, and a mean gives it no weight.
    const Value positions = starts[axis] + regions.bin_numbers(axis) * bin_sizes[axis] +
                            (minimum(number, count - 1) + 0.5) * bin_sizes[axis] / count;
    const Value is_outside =
        emit("Or", {less(positions, scalar_like(size, -1)), less(size, positions)});
    const Value counts =
        emit("And", {less(mode == "avg" ? number : zero, count), emit("Not", {is_outside})});
    Taps taps = taps_around(clamp(positions, zero, size - 1), Filter("linear"));
    taps.weights = select(counts, mode == "avg" ? taps.weights / count : taps.weights, zero);
    const Shape shape = concatenated({room[axis] * 2}, subshape(positions.shape(), 1, 4));
    return Taps{reshape(taps.places, shape), reshape(taps.weights, shape)};
  };
  const Taps taps = regions.joined(along(0), along(1), images);
  return mode == "max" ? regions.greatest(taps)
                       : regions.result(interpolate(regions.rows(), taps, 0));
}

// Halves go away from zero.
Value rounded(Value x) { return emit("Sign", {x}) * emit("Floor", {abs(x) + 0.5}); }

Value import_max_roi_pool(OnnxNode& node) {
  const Regions regions(node, 5, node.required<Ints>("pooled_shape"));
  Values firsts, lengths;
  for (const int64_t axis : {0, 1}) {
    const Value start = rounded(regions.start(axis));
    const Value length = maximum(rounded(regions.end(axis)) - start + 1, scalar_like(start, 1));
    const Value bin_size = length / scalar_like(length, regions.bins(axis));
    const auto edge = [&](const char* rounding, Value number) {
      return clamp(start + emit(rounding, {number * bin_size}), scalar_like(start, 0),
                   dim_like(start, regions.size(axis)));
    };
    firsts.push_back(edge("Floor", regions.bin_numbers(axis)));
    lengths.push_back(edge("Ceil", regions.bin_numbers(axis) + 1) - firsts[axis]);
  }
  const Shape room = regions.read_greatest(lengths);
  // Spare room repeats the bin's last element. An empty bin gives 0.
  const auto along = [&](int64_t axis) {
    const Value length = lengths[axis];
    const Value number = cast(iota_along(node.graph(), room[axis], 0, 4), length.dtype());
    const Value places = firsts[axis] + minimum(number, length - 1);
    const Value is_filled = cast(less(scalar_like(length, 0), length), length.dtype());
    return Taps{places, broadcast(is_filled, places.shape())};
  };
  return regions.greatest(regions.joined(along(0), along(1), regions.column(0)));
}

// [centre x, centre y, width, height] becomes two corners.
Value corners_of(Value boxes) {
  const Value centres = slice_axis(boxes, 2, 0, 2);
  const Value halves = maximum(slice_axis(boxes, 2, 2, 2), scalar_like(boxes, 0)) * 0.5;
  return emit("Concat", {centres - halves, centres + halves}, {{"axis", 2}});
}

Value import_non_max_suppression(OnnxNode& node) {
  Value boxes = node.input(0);
  const Value scores = node.input(1);
  expect_rank_at_least(boxes, 3);
  expect_shape(boxes, "boxes", {boxes.dim(0), boxes.dim(1), 4});
  const int64_t format = node.integer("center_point_box", 0);
  if (format != 0 && format != 1) invalid("unknown center_point_box ", format);
  if (format == 1) boxes = corners_of(boxes);
  const auto scalar = [&](size_t index) {
    const Value input = node.optional_input(index);
    return input && product(input.shape()) != 0 ? reshape(input, {}) : Value();
  };
  const Dim limit = scalar(2) ? min(max(node.sizes(2)[0], 0), boxes.dim(1)) : 0;
  const Value overlap = scalar(3) ? scalar(3) : scalar_like(boxes, 0);
  const Value chosen =
      emit("SuppressBoxes", {boxes, scores, overlap, scalar(4)}, {{"limit", Shape{limit}}});

  const Value is_box = cast(less(scalar_like(chosen, -1), chosen), DType::int64);
  const Dim count = read_count(reduce(is_box, "sum", {0}), node.key("boxes"));
  const Value places = reshape(slice_axis(chosen, 0, 0, count), {count, 1});
  const Value per_class = dim_like(places, max(scores.dim(2), 1));
  const Value classes = dim_like(places, max(scores.dim(1), 1));
  const Value row = places / per_class;
  return emit("Concat",
              {row / classes, emit("Rem", {row, classes}), emit("Rem", {places, per_class})},
              {{"axis", 1}});
}

}  // namespace

RuleTable detection_rules() {
  return {
      {"RoiAlign", import_roi_align},
      {"MaxRoiPool", import_max_roi_pool},
      {"NonMaxSuppression", import_non_max_suppression},
  };
}

}  // namespace tenon::onnx
