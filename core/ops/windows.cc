// The ops that slide a window over an image: convolution and pooling.
#include <algorithm>
#include <limits>

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/epilogue.h"
#include "core/ops/op_def.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

int64_t channel_axis(Value image, const Attrs& attrs) {
  return attrs.get<bool>("channels_last") ? image.rank() - 1 : 1;
}

// How many windows fit along spatial axis `i`, whose padded size is `size`.
Dim window_count(const Dim& size, const Dim& window, const Attrs& attrs, int64_t i) {
  const Dim span = (window - 1) * attrs.get<Ints>("dilations")[i] + 1;
  return floor_div(size - span, attrs.get<Ints>("strides")[i]) + 1;
}

// The shape of the result, with the image's number of channels.
Shape windowed_shape(const Node& node, const Shape& window) {
  Shape shape = node.inputs[0].shape();
  const int64_t spatial = std::ssize(shape) - 2;
  expect_length("window", std::ssize(window), spatial);
  for (const char* name : {"strides", "dilations"}) {
    const auto& values = node.attr<Ints>(name);
    expect_length(name, std::ssize(values), spatial);
    if (std::ranges::min(values) < 1)
      invalid("the ", name, " [", join(values), "] must be positive");
  }
  for (const char* name : {"low", "high"}) {
    expect_length(name, std::ssize(node.attr<Shape>(name)), spatial);
    expect_non_negative(*node.graph, "the padding", node.attr<Shape>(name));
  }
  for (int64_t i = 0; i < spatial; ++i) {
    Dim& size = shape[i + (node.attr<bool>("channels_last") ? 1 : 2)];
    const Dim padded = size + node.attr<Shape>("low")[i] + node.attr<Shape>("high")[i];
    size = window_count(padded, window[i], node.attrs, i);
    if (!node.graph->assume_at_most(1, window[i]) || !node.graph->assume_at_most(1, size)) {
      invalid("a window of ", to_string(window), " does not fit ",
              to_string(node.inputs[0].shape()));
    }
  }
  return shape;
}

// [N, spatial..., C] becomes [N, counts..., taps, C], where `taps` runs over a window's elements.
Value gather_windows(Value x, double fill, const Shape& window, const Attrs& attrs) {
  const auto around = [&](const char* side) {
    return concatenated(concatenated({0}, attrs.get<Shape>(side)), {0});
  };
  x = pad(x, scalar_like(x, fill), around("low"), around("high"));
  const int64_t spatial = std::ssize(window);
  const auto& strides = attrs.get<Ints>("strides");
  Shape points = {x.dim(0)};
  for (int64_t i = 0; i < spatial; ++i)
    points.push_back(window_count(x.dim(1 + i), window[i], attrs, i));
  const Shape shape = concatenated(points, {product(window), x.dim(-1)});

  if (product(window) == 1) {
    if (std::ranges::max(strides) == 1) return reshape(x, shape);
    Ints steps(x.rank(), 1);
    std::ranges::copy(strides, steps.begin() + 1);
    const Attrs every_nth = {{"starts", Shape(x.rank(), 0)},
                             {"sizes", concatenated(points, {x.dim(-1)})},
                             {"steps", steps}};
    return reshape(emit("Slice", {x}, every_nth), shape);
  }

  // One gather from the flattened image moves each element once, and keeps its channels together.
  Graph& graph = x.graph();
  Value places = dim_value(graph, 0);  // [counts..., window...]
  const auto add_axis = [&](int64_t axis, const Dim& size, const Dim& step) {
    Shape along(2 * spatial, 1);
    along[axis] = size;
    places = places + reshape(iota(graph, size), along) * dim_value(graph, step);
  };
  for (int64_t i = 0; i < spatial; ++i) {
    const Dim pitch = product(subshape(x.shape(), 2 + i, 1 + spatial));
    add_axis(i, points[1 + i], pitch * strides[i]);
    add_axis(spatial + i, window[i], pitch * attrs.get<Ints>("dilations")[i]);
  }
  const Value flat =
      reshape(x, {x.dim(0), product(subshape(x.shape(), 1, 1 + spatial)), x.dim(-1)});
  return gather(flat, reshape(places, subshape(shape, 1, 2 + spatial)), 1);
}

// [N, counts...] of a result of `gather_windows`.
Shape positions(Value windows) { return subshape(windows.shape(), 0, windows.rank() - 2); }

// Makes a decomposition for either layout from one for channels last.
template <Value (*body)(const Values&, const Attrs&)>
Values in_either_layout(const Values& in, const Attrs& attrs) {
  if (attrs.get<bool>("channels_last")) return {body(in, attrs)};
  Values turned = in;
  turned[0] = transpose(in[0], to_channels_last(in[0].rank()));
  return {transpose(body(turned, attrs), to_channels_first(in[0].rank()))};
}

Types infer_conv(const Node& node) {
  const Value x = node.inputs[0];
  const Value w = node.inputs[1];
  const auto groups = node.attr<int64_t>("groups");
  expect_rank_at_least(x, 3);
  const int64_t channels = channel_axis(x, node.attrs);
  if (w.rank() != x.rank() || groups < 1 ||
      !node.graph->assume_equal(x.dim(channels), w.dim(1) * groups) ||
      !node.graph->assume_equal(w.dim(0), floor_div(w.dim(0), groups) * groups)) {
    invalid("weights ", to_string(w.shape()), " in ", groups, " groups do not fit an input of ",
            to_string(x.shape()));
  }
  Shape shape = windowed_shape(node, subshape(w.shape(), 2, w.rank()));
  shape[channels] = w.dim(0);
  return {{expect_dtype({x, w}, Domain::kFloats), shape}};
}

Dim conv_multiply_adds(const Node& node) {
  const Value w = node.inputs[1];
  return product(node.types[0].shape) * product(subshape(w.shape(), 1, w.rank()));
}

// For each group, a matrix with one window a row times the matrix of that group's weights.
Value conv(const Values& in, const Attrs& attrs) {
  const Value w = in[1];
  const Dim groups = attrs.get<int64_t>("groups");
  const Dim filters = floor_div(w.dim(0), groups);
  const Shape window = subshape(w.shape(), 2, w.rank());
  const Dim taps = product(window);
  const Dim depth = taps * w.dim(1);
  const Value windows = gather_windows(in[0], 0, window, attrs);
  const Shape points = positions(windows);
  const Value weights = transpose(w, to_channels_last(w.rank()));
  const auto multiply = [](Value a, Value b) {
    return emit("MatMul", {a, b}, {{"transpose_b", true}});
  };

  // Nothing follows the product, so an epilogue can join it.
  if (groups == 1)
    return multiply(reshape(windows, concatenated(points, {depth})),
                    reshape(weights, {filters, depth}));

  const Shape shape = concatenated(points, {w.dim(0)});
  if (w.dim(1) == 1) {
    // Each channel on its own is too thin for a product, and a compiler makes one loop of this.
    const Value spread = reshape(widened(windows), concatenated(windows.shape(), {1}));
    const Value factors = transpose(reshape(widened(w), {groups, filters, taps}), {2, 0, 1});
    return reshape(cast(reduce(spread * factors, "sum", {windows.rank() - 2}), w.dtype()), shape);
  }
  const Value split = reshape(windows, {product(points), taps, groups, w.dim(1)});
  const Value rows = reshape(transpose(split, {2, 0, 1, 3}), {groups, product(points), depth});
  return reshape(transpose(multiply(rows, reshape(weights, {groups, filters, depth})), {1, 0, 2}),
                 shape);
}

template <Domain domain>
Types infer_pool(const Node& node) {
  expect_rank_at_least(node.inputs[0], 3);
  return {{expect_dtype(node.inputs, domain),
           windowed_shape(node, to_shape(node.attr<Ints>("window")))}};
}

Value pool(Value x, const std::string& kind, double fill, const Attrs& attrs) {
  const Value windows = gather_windows(x, fill, to_shape(attrs.get<Ints>("window")), attrs);
  return reshape(reduce(windows, kind, {windows.rank() - 2}),
                 concatenated(positions(windows), {x.dim(-1)}));
}

Value max_pool(const Values& in, const Attrs& attrs) {
  return pool(in[0], "max", -std::numeric_limits<double>::infinity(), attrs);
}

// Padding is left out of the divisor, which is therefore the same pool over ones. A window that
// holds only padding gives 0.
Value average_pool(const Values& in, const Attrs& attrs) {
  const Value x = widened(in[0]);
  Shape plane = x.shape();
  plane.front() = plane.back() = 1;
  const Value counts = pool(broadcast(scalar_like(x, 1), plane), "sum", 0, attrs);
  return cast(pool(x, "sum", 0, attrs) / maximum(counts, scalar_like(x, 1)), in[0].dtype());
}

std::vector<AttrDef> window_attrs(AttrDef own) {
  return {std::move(own),         required<Ints>("strides"), required<Ints>("dilations"),
          required<Shape>("low"), required<Shape>("high"),   {"channels_last", true}};
}

}  // namespace

std::vector<OpDef> window_ops() {
  const OpDef convolution{.name = "Conv",
                          .num_inputs = 2,
                          .attrs = window_attrs({"groups", 1}),
                          .traits = kImage,
                          .infer = infer_conv,
                          .decompose = in_either_layout<conv>,
                          .multiply_adds = conv_multiply_adds};
  return {
      convolution,
      with_epilogue(convolution),
      {.name = "MaxPool",
       .attrs = window_attrs(required<Ints>("window")),
       .traits = kImage,
       .infer = infer_pool<Domain::kNumbers>,
       .decompose = in_either_layout<max_pool>},
      {.name = "AveragePool",
       .attrs = window_attrs(required<Ints>("window")),
       .traits = kImage,
       .infer = infer_pool<Domain::kFloats>,
       .decompose = in_either_layout<average_pool>},
  };
}

}  // namespace tenon
