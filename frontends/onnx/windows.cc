#include "frontends/onnx/windows.h"

namespace tenon::onnx {

Windows::Windows(OnnxNode& node, const Shape& window)
    : Sliding(node.graph(), window, node.find<Ints>("strides").value_or(Ints(window.size(), 1)),
              node.find<Ints>("dilations").value_or(Ints(window.size(), 1))),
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
}

Windows::Windows(OnnxNode& node, Value x, const Shape& window) : Windows(node, window) {
  expect_length("kernel_shape", std::ssize(window), std::ssize(spatial_shape(x)));
  if (auto_pad.starts_with("SAME")) pad_to_cover(spatial_shape(x), auto_pad == "SAME_LOWER");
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
