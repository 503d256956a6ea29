// Convolution, its transpose, and the folding of windows back into an image.
#include "core/ops/taps.h"
#include "frontends/onnx/windows.h"

namespace tenon::onnx {
namespace {

Value import_conv(OnnxNode& node) {
  const Value x = node.input(0);
  const Value w = node.input(1);
  const Windows windows(node, x, kernel_shape(node, w));
  const Value y =
      emit("Conv", {x, w}, windows.attrs().with({{"groups", node.integer("group", 1)}}));
  const Value bias = node.optional_input(2);
  return bias ? y + per_channel(bias, y) : y;
}

Value import_col2im(OnnxNode& node) {
  const Value x = node.input(0);
  const Shape sizes = node.sizes(1);
  const Shape window = node.sizes(2);
  expect_length("block_shape", std::ssize(window), std::ssize(sizes));
  if (x.rank() != 3 || sizes.empty())
    invalid("cannot fold ", to_string(x.shape()), " into an image of ", to_string(sizes));
  const Windows windows(node, window);
  Shape counts;
  for (int64_t i = 0; i < std::ssize(sizes); ++i) counts.push_back(windows.count(sizes[i], i));
  expect_non_negative(node.graph(), "the numbers of blocks", counts);
  const Dim channels = floor_div(x.dim(1), max(product(window), 1));
  expect_shape(x, "blocks", {x.dim(0), channels * product(window), product(counts)});
  const Value planes = reshape(as_float(x), {x.dim(0), channels, product(window) * x.dim(2)});
  const Taps taps = overlaps(node.graph(), windows, window, counts, sizes, 1, x.dim(2));
  return cast(interpolate(planes, taps, 2), x.dtype());
}

// A size that is asked for sets the padding. Where it is more than the windows reach, the rest lies
// at the end.
Value import_conv_transpose(OnnxNode& node) {
  const Value x = node.input(0);
  const Value w = node.input(1);
  Windows windows(node, kernel_shape(node, w));
  const int64_t spatial = w.rank() - 2;
  if (w.rank() != x.rank())
    invalid("weights ", to_string(w.shape()), " do not fit an input of ", to_string(x.shape()));
  const Ints extra = node.find<Ints>("output_padding").value_or(Ints(spatial, 0));
  expect_length("output_padding", std::ssize(extra), spatial);
  expect_non_negative(node.graph(), "the output_padding", to_shape(extra));
  std::optional<Ints> asked = node.find<Ints>("output_shape");
  if (asked && std::ssize(*asked) == x.rank()) asked->erase(asked->begin(), asked->begin() + 2);
  if (asked) expect_length("output_shape", std::ssize(*asked), spatial);
  Shape sizes;
  for (int64_t i = 0; i < spatial; ++i) {
    const Dim& size = x.dim(2 + i);
    const Dim full = (size - 1) * windows.strides[i] + windows.spans[i] + extra[i];
    if (asked || windows.auto_pad.starts_with("SAME")) {
      sizes.push_back(asked ? Dim((*asked)[i]) : size * windows.strides[i]);
      const Dim total = max(full - sizes[i], 0);
      windows.low[i] = floor_div(windows.auto_pad == "SAME_UPPER" ? total : total + 1, 2);
    } else {
      sizes.push_back(full - windows.low[i] - windows.high[i]);
    }
    if (!node.graph().assume_at_most(1, size) || !node.graph().assume_at_most(1, sizes[i]))
      invalid("an input of ", to_string(x.shape()), " leaves no output along axis ", 2 + i);
  }
  const Value y = transposed_conv(transpose(x, to_channels_last(x.rank())), w,
                                  node.optional_input(2), windows, node.integer("group", 1), sizes);
  return transpose(y, to_channels_first(x.rank()));
}

}  // namespace

RuleTable convolution_rules() {
  return {
      {"Conv", import_conv},
      {"ConvTranspose", import_conv_transpose},
      {"Col2Im", import_col2im},
  };
}

}  // namespace tenon::onnx
