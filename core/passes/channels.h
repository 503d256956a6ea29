// The channels of a matmul's or convolution's result, along which biases and scales run.
#pragma once

#include "core/graph/graph.h"
#include "core/ops/epilogue.h"

namespace tenon {

// `result` is made by MatMul, Conv or a fused form of them.
inline int64_t channel_axis_of(Value result) {
  return bias_axis(result.node().attrs, result.rank());
}

// Whether `operand`, broadcast against `result`, has one element for each channel and no more.
inline bool is_per_channel(Value operand, Value result) {
  Shape expected(result.rank(), 1);
  expected[channel_axis_of(result)] = result.dim(channel_axis_of(result));
  return with_rank(operand.shape(), result.rank()) == expected;
}

}  // namespace tenon
