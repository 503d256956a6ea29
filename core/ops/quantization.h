// The quantised ops, for importers and passes. docs/quantization.md gives their meaning.
#pragma once

#include <cstdint>

#include "core/ops/epilogue.h"
#include "core/ops/ops.h"

namespace tenon {

// The operands of IntegerMatMul and IntegerConv that follow the bias and the residual.
inline constexpr int kInputZeroInput = 4;
inline constexpr int kWeightZeroInput = 5;
inline constexpr int kScaleInput = 6;
inline constexpr int kResultScaleInput = 7;
inline constexpr int kResultZeroInput = 8;

// Integers, and the value among them that stands for 0.
struct Codes {
  Value values;
  Value zero;
};

inline bool is_byte(DType dtype) { return dtype == DType::int8 || dtype == DType::uint8; }

// A scalar 0.
Value zero_of(Graph& graph, DType dtype);

inline Value quantize(Value x, Value scale, Value zero) {
  return emit("Quantize", {x, scale, zero});
}
inline Value dequantize(Value codes, Value scale, Value zero) {
  return emit("Dequantize", {codes, scale, zero});
}

// Each element along `axis` `count` times, cut to `size`: from one value a block to one an element.
Value repeat(Value x, int64_t axis, int64_t count, const Dim& size);

// The uint8 codes of `bits` bits in `bytes`, along the last axis, lowest bits first.
Value unpack_codes(Value bytes, int64_t bits);

// The int32 result of `op`, which is IntegerMatMul or IntegerConv. The zero of `x` has one element,
// and that of `weights` has one or one for each channel, whatever their shapes.
Value integer_product(std::string_view op, const Codes& x, const Codes& weights,
                      const Attrs& attrs = {});

// Whether IntegerMatMul takes operands of these shapes: no batch of them broadcasts.
bool fit_integer_matmul(Value a, Value b);

// x times weights with a scale and a zero for each block of a column.
Value block_matmul(Value x, const Codes& weights, Value scale, const Attrs& attrs);

}  // namespace tenon
