// How ONNX's quantised ops give their scales and zero points.
#pragma once

#include "core/ops/quantization.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {

inline bool is_single(Value value) { return product(value.shape()) == 1; }

// A parameter for a whole tensor, which may have any rank.
inline Value as_scalar(Value value) {
  expect_shape(value, "one scale or zero point", Shape(value.rank(), 1));
  return reshape(value, {});
}

// Input `index`, or else a 0 of this type.
inline Value zero_point(OnnxNode& node, size_t index, DType dtype) {
  const Value zero = node.optional_input(index);
  return zero ? zero : zero_of(node.graph(), dtype);
}

// With the scale at `index` and the zero point after it. `dtype` is that of an absent zero point.
inline Value quantized(OnnxNode& node, Value x, size_t index, DType dtype) {
  return quantize(x, cast(as_scalar(node.input(index)), x.dtype()),
                  as_scalar(zero_point(node, index + 1, dtype)));
}

// The uint8 codes, the scale and the zero point that cover the range of `x` and 0.
Values quantize_dynamically(Value x);

// The first `count` of the codes that each row of `bytes` packs.
inline Value unpack_row(Value bytes, int64_t bits, const Dim& count) {
  const Value codes = unpack_codes(bytes, bits);
  return codes.dim(-1) == count ? codes : slice_axis(codes, codes.rank() - 1, 0, count);
}

}  // namespace tenon::onnx
