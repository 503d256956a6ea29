// The ops that change the size of an image. Resize works one axis at a time.
#include <algorithm>
#include <cmath>

#include "core/elements.h"
#include "core/ops/indices.h"
#include "core/ops/taps.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {
namespace {

// What happens to one axis. Its scale is `up / down`: a fraction keeps ties exact.
struct Stretch {
  int64_t axis;
  Dim from;
  Dim to;
  Value up;
  Value down;
  Dim widest;  // at least 1, and at least 1 / scale
  bool is_unit;
};

using Stretches = std::vector<Stretch>;
using KnownReals = std::vector<std::optional<double>>;

// The vectors that Concats have joined, in order. Leaving out the empty ones bounds their number.
Values joined_parts(Value vector) {
  Values parts;
  for (Values pending = {vector}; !pending.empty();) {
    const Value part = pending.back();
    pending.pop_back();
    if (part.graph().fixed(part.shape())[0] == 0) continue;
    if (part.is("Concat")) {
      pending.insert(pending.end(), part.node().inputs.rbegin(), part.node().inputs.rend());
    } else {
      parts.push_back(part);
    }
  }
  return parts;
}

// No tensor unless the value is known now.
Tensor known_tensor(Value value) {
  if (const Tensor* small = literal(value)) return *small;
  const auto& evaluate = value.graph().context().evaluate;
  return value.is_constant() && evaluate ? evaluate(value) : Tensor();
}

// Exporters join the constant scales of batch and channels to those that they compute.
KnownReals known_reals(Value vector) {
  KnownReals known;
  for (const Value part : joined_parts(vector)) {
    const Tensor tensor = known_tensor(part);
    for (int64_t i = 0; i < part.dim(0).value(); ++i)
      known.push_back(tensor ? std::optional(element_as_double(tensor, i)) : std::nullopt);
  }
  return known;
}

Value element(Value vector, int64_t index) { return reshape(slice_axis(vector, 0, index, 1), {}); }

// floor(size * scale), for a scale with so few binary places that the product needs no rounding.
std::optional<Dim> scaled_size(const Dim& size, double scale) {
  for (int64_t denominator = 1; denominator <= 64; denominator *= 2, scale *= 2) {
    if (scale == std::floor(scale))
      return floor_div(size * static_cast<int64_t>(scale), denominator);
  }
  return std::nullopt;
}

// The product of size and scale is rounded to float32 before its floor is taken, as in ONNX
// Runtime. 0.9 is a little less as a float32, and the model's author expects it to make 9 of 10.
Stretches by_scales(OnnxNode& node, Value x, const Ints& axes, Value given) {
  const int64_t count = std::ssize(axes);
  expect_shape(given, "scales", {count});
  const Value scales = cast(given, DType::float32);
  const Shape from = permuted(x.shape(), axes);
  std::optional<Shape> read;
  const auto computed_size = [&](int64_t i) {
    if (!read) {
      const Value sizes = node.graph().add_sizes({DType::int64, {count}}, from);
      const Value products = select(less(scalar_like(scales, 0), scales),
                                    cast(sizes, DType::float32) * scales, scalar_like(scales, -1));
      read = node.read_sizes(cast(products, DType::int64), "sizes");
      expect_non_negative(node.graph(), "the scales must be positive, and the sizes", *read);
    }
    return (*read)[i];
  };

  const KnownReals known = known_reals(scales);
  Stretches stretches;
  for (int64_t i = 0; i < count; ++i) {
    const std::optional<double> scale = known[i];
    if (scale && !(*scale > 0 && *scale <= static_cast<double>(kMaxElements)))
      invalid("the scale ", *scale, " is out of range");
    const std::optional<Dim> known_size = scale ? scaled_size(from[i], *scale) : std::nullopt;
    const Dim to = known_size ? *known_size : computed_size(i);
    const Value up = scale ? scalar_like(scales, *scale) : element(scales, i);
    stretches.push_back({axes[i], from[i], to, up, scalar_like(up, 1),
                         max(ceil_div(from[i], max(to, 1)), 1), scale == 1.0});
  }
  return stretches;
}

Stretches by_sizes(Value x, const Ints& axes, const Shape& sizes, const std::string& policy) {
  if (policy != "stretch" && policy != "not_larger" && policy != "not_smaller")
    invalid("unknown keep_aspect_ratio_policy '", policy, "'");
  expect_length("sizes", std::ssize(sizes), std::ssize(axes));
  expect_non_negative(x.graph(), "the sizes", sizes);
  const Shape from = permuted(x.shape(), axes);
  const auto real = [&](const Dim& dim) { return cast(dim_value(x.graph(), dim), DType::float64); };

  // The least or greatest of the ratios, over their common denominator.
  Dim shared;
  for (int64_t i = 0; i < std::ssize(axes) && policy != "stretch"; ++i) {
    const Dim own = sizes[i] * product(without_axes(from, {i}));
    shared = i == 0 ? own : (policy == "not_larger" ? min(shared, own) : max(shared, own));
  }
  Stretches stretches;
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim up = policy == "stretch" ? sizes[i] : shared;
    const Dim down = policy == "stretch" ? from[i] : max(product(from), 1);
    const Dim to = policy == "stretch" ? up : floor_div(up * from[i] * 2 + down, down * 2);
    stretches.push_back({axes[i], from[i], to, real(up), real(down),
                         max(ceil_div(down, max(up, 1)), 1), up == down});
  }
  return stretches;
}

// Where in the operand each element of the result lies.
Value positions(const Stretch& stretch, const std::string& mode) {
  const auto& [axis, from, to, up, down, widest, is_unit] = stretch;
  const Value x = cast(iota(up.graph(), to), up.dtype());
  if (mode == "asymmetric") return x * down / up;
  if (mode == "align_corners") return x * dim_like(x, from - 1) / dim_like(x, max(to - 1, 1));
  const Value centres = (x + 0.5) * down / up;
  if (mode == "half_pixel") return centres - 0.5;
  if (mode == "tf_half_pixel_for_nn") return select(equal(up, down), x, centres);
  if (mode == "pytorch_half_pixel") return (centres - 0.5) * dim_like(x, min(max(to - 1, 0), 1));
  // Measured from the middle, so that one division is all that rounds and ties stay ties.
  if (mode == "half_pixel_symmetric")
    return ((x * 2 - dim_like(x, to - 1)) * down / up + dim_like(x, from - 1)) * 0.5;
  invalid("unknown coordinate_transformation_mode '", mode, "'");
}

// The same for tf_crop_and_resize, between two fractions of the axis.
Value cropped_positions(const Stretch& stretch, Value start, Value end) {
  const Value last = dim_like(start, stretch.from - 1);
  const Value x = cast(iota(start.graph(), stretch.to), start.dtype());
  const Value gaps = dim_like(x, stretch.to - 1);
  return select(less(scalar_like(x, 0), gaps), start * last + x * (end - start) * last / gaps,
                (start + end) * last * 0.5);
}

Value nearest(Value positions, const std::string& mode) {
  if (mode == "floor") return emit("Floor", {positions});
  if (mode == "ceil") return emit("Ceil", {positions});
  if (mode == "round_prefer_floor") return emit("Ceil", {positions - 0.5});
  if (mode == "round_prefer_ceil") return emit("Floor", {positions + 0.5});
  invalid("unknown nearest_mode '", mode, "'");
}

class Resampler {
 public:
  explicit Resampler(OnnxNode& node) : mode_(node.text("mode", "nearest")) {
    if (mode_ == "bilinear" && node.opset() < 7) mode_ = "linear";
    if (node.opset() >= 11) {
      rounding_ = node.text("nearest_mode", "round_prefer_floor");
      slope_ = node.real("cubic_coeff_a", -0.75F);
      excludes_outside_ = node.flag("exclude_outside");
      antialias_ = node.flag("antialias");
    }
    if (!picks()) (void)Filter(mode_);
  }

  // Whether each element of the result is one of the operand's.
  bool picks() const { return mode_ == "nearest"; }

  Value along(Value x, const Stretch& stretch, Value positions) const {
    if (picks()) return pick(x, stretch, positions);
    const Filter filter(mode_, slope_);
    const Value scale = cast(stretch.up / stretch.down, positions.dtype());
    Taps taps = antialias_ ? taps_around(positions, filter, minimum(scale, scalar_like(scale, 1)),
                                         stretch.widest)
                           : taps_around(positions, filter);
    if (excludes_outside_) taps = zeroed_outside(taps, stretch.from);
    if (excludes_outside_ || antialias_)
      taps.weights = taps.weights / reduce(taps.weights, "sum", {0});
    return interpolate(x, clamped(taps, stretch.from), stretch.axis);
  }

 private:
  Value pick(Value x, const Stretch& stretch, Value positions) const {
    // Opset 10 names no rounding. ONNX's test data for it round up where an axis shrinks.
    const Value rounded = rounding_
                              ? nearest(positions, *rounding_)
                              : select(less(stretch.up, stretch.down), nearest(positions, "ceil"),
                                       nearest(positions, "floor"));
    const Value places = clamped({rounded, {}}, stretch.from).places;
    if (!is_floating(x.dtype())) return gather(x, places, stretch.axis);
    return interpolate(x, {reshape(places, {1, stretch.to}), scalar_like(x, 1)}, stretch.axis);
  }

  std::string mode_;
  std::optional<std::string> rounding_;
  double slope_ = -0.75;
  bool excludes_outside_ = false;
  bool antialias_ = false;
};

// `roi` is absent unless the mode is tf_crop_and_resize.
Value resize(OnnxNode& node, const Stretches& stretches, const std::string& mode, Value roi = {},
             double extrapolation = 0) {
  const Resampler resampler(node);
  const Value x = node.input(0);
  const int64_t count = std::ssize(stretches);
  if (roi) expect_shape(roi, "a region", {2 * count});
  const KnownReals bounds = roi ? known_reals(roi) : KnownReals();
  Value y = resampler.picks() ? x : as_float(x);
  Values outside;
  // The last axis is the slowest to resample, so it goes before others have grown.
  for (int64_t i = count; i-- > 0;) {
    const Stretch& stretch = stretches[i];
    Value places;
    if (roi) {
      if (stretch.is_unit && bounds[i] == 0.0 && bounds[count + i] == 1.0) continue;
      const Value wide = cast(roi, DType::float64);
      places = cropped_positions(stretch, element(wide, i), element(wide, count + i));
      const Value beyond = emit("Or", {less(places, scalar_like(places, 0)),
                                       less(dim_like(places, stretch.from - 1), places)});
      outside.push_back(
          reshape(beyond, concatenated({stretch.to}, Shape(x.rank() - 1 - stretch.axis, 1))));
    } else {
      places = positions(stretch, mode);
      if (stretch.is_unit) continue;
    }
    y = resampler.along(y, stretch, places);
  }
  for (const Value beyond : outside) y = select(beyond, scalar_like(y, extrapolation), y);
  if (y.dtype() != x.dtype() && !is_floating(x.dtype())) y = emit("Round", {y});
  return cast(y, x.dtype());
}

Value upsample(OnnxNode& node, Value scales) {
  const Value x = node.input(0);
  return resize(node, by_scales(node, x, axis_range(0, x.rank()), scales), "asymmetric");
}

Value import_upsample(OnnxNode& node) {
  if (node.opset() >= 9) return upsample(node, node.input(1));
  const std::vector<double> scales =
      node.opset() >= 7 ? node.required<std::vector<double>>("scales")
                        : std::vector{1.0, 1.0, node.required<double>("height_scale"),
                                      node.required<double>("width_scale")};
  const Tensor tensor = unwrap(Tensor::allocate(DType::float32, {std::ssize(scales)}));
  for (int64_t i = 0; i < tensor.size(); ++i) set_element(tensor, i, scales[i]);
  return upsample(node, node.graph().add_constant(tensor));
}

// Opset 11 has no other way to leave an input out than to make it empty.
bool is_given(Value input) { return input && input.graph().fixed({product(input.shape())})[0] > 0; }

Value import_resize(OnnxNode& node) {
  if (node.opset() < 11) return upsample(node, node.input(1));
  const Value x = node.input(0);
  const Ints axes =
      normalize_axes(node.find<Ints>("axes").value_or(axis_range(0, x.rank())), x.rank());
  const std::string mode = node.text("coordinate_transformation_mode", "half_pixel");
  const std::string policy = node.text("keep_aspect_ratio_policy", "stretch");
  const double extrapolation = node.real("extrapolation_value", 0);
  (void)node.optional_input(1);
  const bool has_scales = is_given(node.optional_input(2));
  if (has_scales == is_given(node.optional_input(3)))
    invalid("expected either scales or sizes, got ", has_scales ? "both" : "neither");
  const Stretches stretches = has_scales ? by_scales(node, x, axes, node.input(2))
                                         : by_sizes(x, axes, node.sizes(3), policy);
  return resize(node, stretches, mode, mode == "tf_crop_and_resize" ? node.input(1) : Value(),
                extrapolation);
}

// The attribute `blocksize`, for an image of two spatial axes.
int64_t block_size(OnnxNode& node) {
  const auto block = node.required<int64_t>("blocksize");
  if (block < 1) invalid("the blocksize ", block, " must be positive");
  if (node.input(0).rank() != 4) invalid("expected rank 4, got ", to_string(node.input(0).type()));
  return block;
}

Value import_depth_to_space(OnnxNode& node) {
  const Dim b = block_size(node);
  const Value x = node.input(0);
  const std::string mode = node.text("mode", "DCR");
  if (mode != "DCR" && mode != "CRD") invalid("unknown mode '", mode, "'");
  const Dim &n = x.dim(0), c = floor_div(x.dim(1), b * b), &h = x.dim(2), &w = x.dim(3);
  const Value blocks = mode == "DCR"
                           ? transpose(reshape(x, {n, b, b, c, h, w}), {0, 3, 4, 1, 5, 2})
                           : transpose(reshape(x, {n, c, b, b, h, w}), {0, 1, 4, 2, 5, 3});
  return reshape(blocks, {n, c, h * b, w * b});
}

Value import_space_to_depth(OnnxNode& node) {
  const Dim b = block_size(node);
  const Value x = node.input(0);
  const Dim &n = x.dim(0), &c = x.dim(1), h = floor_div(x.dim(2), b), w = floor_div(x.dim(3), b);
  return reshape(transpose(reshape(x, {n, c, h, b, w, b}), {0, 3, 5, 1, 2, 4}),
                 {n, c * b * b, h, w});
}

Value import_center_crop_pad(OnnxNode& node) {
  Value x = node.input(0);
  const Ints axes =
      normalize_axes(node.find<Ints>("axes").value_or(axis_range(0, x.rank())), x.rank());
  const Shape sizes = node.sizes(1);
  expect_length("shape", std::ssize(sizes), std::ssize(axes));
  expect_non_negative(node.graph(), "the shape", sizes);
  Shape low(x.rank(), 0);
  Shape high(x.rank(), 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = axes[i];
    const Dim kept = min(x.dim(axis), sizes[i]);
    x = slice_axis(x, axis, floor_div(x.dim(axis) - kept, 2), kept);
    low[axis] = floor_div(sizes[i] - kept, 2);
    high[axis] = sizes[i] - kept - low[axis];
  }
  return pad(x, zero_like(x), low, high);
}

}  // namespace

RuleTable resize_rules() {
  return {
      {"Resize", import_resize},
      {"Upsample", import_upsample},
      {"DepthToSpace", import_depth_to_space},
      {"SpaceToDepth", import_space_to_depth},
      {"CenterCropPad", import_center_crop_pad},
  };
}

}  // namespace tenon::onnx
