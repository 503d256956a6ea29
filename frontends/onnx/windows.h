// What the rules for convolutions and pools share. Images are [N, C, spatial...].
#pragma once

#include <string>

#include "core/ops/sliding.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {

// The attributes `strides`, `dilations`, `pads` and `auto_pad`.
struct Windows : Sliding {
  // Automatic padding is left at 0.
  Windows(OnnxNode& node, const Shape& window);
  // With automatic padding worked out for windows that slide over `x`.
  Windows(OnnxNode& node, Value x, const Shape& window);

  bool is_automatic() const { return auto_pad != "NOTSET"; }

  std::string auto_pad;
};

// The spatial axes of an image, or of a convolution's weights.
Shape spatial_shape(Value x);
// The same for weights, which are checked against the attribute `kernel_shape`.
Shape kernel_shape(OnnxNode& node, Value weights);

// A vector with one element for each channel, shaped to broadcast against the image.
Value per_channel(Value vector, Value image);

}  // namespace tenon::onnx
