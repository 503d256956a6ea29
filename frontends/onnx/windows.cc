#include "frontends/onnx/windows.h"

#include <algorithm>

namespace tenon::onnx {
namespace {

Ints positive_ints(OnnxNode& node, const char* name, int64_t count) {
  Ints values = node.find<Ints>(name).value_or(Ints(count, 1));
  expect_length(name, std::ssize(values), count);
  if (std::ranges::any_of(values, [](int64_t value) { return value < 1; }))
    invalid("the ", name, " [", join(values), "] must be positive");
  return values;
}

}  // namespace

Windows::Windows(OnnxNode& node, const Shape& window)
    : strides(positive_ints(node, "strides", std::ssize(window))),
      dilations(positive_ints(node, "dilations", std::ssize(window))),
      auto_pad(node.text("auto_pad", "NOTSET")) {
  const int64_t spatial = std::ssize(window);
  if (auto_pad.empty()) auto_pad = "NOTSET";
  if (is_automatic() && auto_pad != "VALID" && auto_pad != "SAME_UPPER" && auto_pad != "SAME_LOWER")
    invalid("unknown auto_pad '", auto_pad, "'");
  Shape pads = to_shape(node.find<Ints>("pads").value_or(Ints(2 * spatial, 0)));
  expect_length("pads", std::ssize(pads), 2 * spatial);
  if (is_automatic()) pads.assign(pads.size(), 0);
  expect_non_negative(node.graph(), "the padding", pads);
  low = subshape(pads, 0, spatial);
  high = subshape(pads, spatial, 2 * spatial);
  for (int64_t i = 0; i < spatial; ++i) {
    if (!node.graph().assume_at_most(1, window[i]))
      invalid("the window ", to_string(window), " must be positive");
    spans.push_back((window[i] - 1) * dilations[i] + 1);
  }
}

Windows::Windows(OnnxNode& node, Value x, const Shape& window) : Windows(node, window) {
  expect_length("kernel_shape", std::ssize(window), std::ssize(spatial_shape(x)));
  if (!auto_pad.starts_with("SAME")) return;
  for (int64_t i = 0; i < std::ssize(window); ++i) {
    const Dim& size = x.dim(i + 2);
    const Dim total = max((ceil_div(size, strides[i]) - 1) * strides[i] + spans[i] - size, 0);
    low[i] = auto_pad == "SAME_LOWER" ? ceil_div(total, 2) : floor_div(total, 2);
    high[i] = total - low[i];
  }
}

Dim Windows::count(const Dim& size, int64_t i) const {
  return floor_div(size + low[i] + high[i] - spans[i], strides[i]) + 1;
}

Attrs Windows::attrs() const {
  return {{"strides", strides},
          {"dilations", dilations},
          {"low", low},
          {"high", high},
          {"channels_last", false}};
}

Shape spatial_shape(Value x) {
  expect_rank_at_least(x, 3);
  return subshape(x.shape(), 2, x.rank());
}

Shape kernel_shape(OnnxNode& node, Value weights) {
  expect_rank_at_least(weights, 3);
  if (const auto window = node.find<Ints>("kernel_shape")) {
    expect_shape(weights, "weights",
                 concatenated(subshape(weights.shape(), 0, 2), to_shape(*window)));
  }
  return spatial_shape(weights);
}

// It keeps its own length, which unlike the image's is usually a constant.
Value per_channel(Value vector, Value image) {
  expect_shape(vector, "a vector", {image.dim(1)});
  return reshape(vector, concatenated(vector.shape(), Shape(image.rank() - 2, 1)));
}

}  // namespace tenon::onnx
