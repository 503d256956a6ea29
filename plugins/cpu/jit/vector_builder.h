// Adds the arithmetic of loop programs to a block of vector operations.
#pragma once

#include <bit>

#include "plugins/cpu/jit/vector_loop.h"

namespace tenon::cpu {

class VectorBuilder {
 public:
  using Value = int;  // a position in the block

  explicit VectorBuilder(VectorBlock& block) : block_(block) {}

  // Whether there is code for `op` from operands of one type to a result of another.
  static bool supports(TenonLoopOp op, TenonDType operand, TenonDType result);

  Value push(const VectorInstruction& instruction);
  // The low bytes of `bits` are those of an element.
  Value constant(TenonDType dtype, int64_t bits);
  // `op` is kLoad or kBroadcast.
  Value load(VectorOp op, int stream, TenonDType dtype);
  // `op` is kStore or kStoreFirst.
  void store(VectorOp op, TenonDType dtype, Value value);
  // `operand` is the type of the last one.
  Value arithmetic(TenonLoopOp op, TenonDType operand, TenonDType result,
                   std::array<Value, 3> args);

  // What tenon/plugin/expansions.h asks for.
  Value real(float number) { return whole(std::bit_cast<int32_t>(number)); }
  Value whole(int32_t number) { return push({.op = VectorOp::kConstant, .immediate = number}); }
  Value add(Value a, Value b) { return emit(VectorOp::kAddReal, a, b); }
  Value sub(Value a, Value b) { return emit(VectorOp::kSubReal, a, b); }
  Value mul(Value a, Value b) { return emit(VectorOp::kMulReal, a, b); }
  Value div(Value a, Value b) { return emit(VectorOp::kDivReal, a, b); }
  Value fma(Value a, Value b, Value c) { return emit(VectorOp::kFma, a, b, c); }
  Value at_most(Value limit, Value x) { return emit(VectorOp::kMinReal, limit, x); }
  Value at_least(Value limit, Value x) { return emit(VectorOp::kMaxReal, limit, x); }
  Value less(Value a, Value b) { return compare(kIsLess, a, b); }
  Value equal(Value a, Value b) { return compare(kIsEqual, a, b); }
  Value select(Value test, Value a, Value b);
  Value bit_and(Value a, Value b) { return emit(VectorOp::kAnd, a, b); }
  Value bit_or(Value a, Value b) { return emit(VectorOp::kOr, a, b); }
  Value add_whole(Value a, Value b) { return emit(VectorOp::kAdd, a, b); }
  Value sub_whole(Value a, Value b) { return emit(VectorOp::kSub, a, b); }
  Value shift_left(Value x, int count) { return emit(VectorOp::kShiftLeft, x, like(x, count)); }
  Value shift_right(Value x, int count) {
    return emit(VectorOp::kShiftRightSigned, x, like(x, count));
  }
  Value to_real(Value x) { return emit(VectorOp::kToReal, x); }

 private:
  // The result is as wide as `a`.
  Value emit(VectorOp op, Value a, Value b = -1, Value c = -1);
  // A constant as wide as `x`.
  Value like(Value x, int64_t number);
  Value compare(Comparison test, Value a, Value b);
  Value bit_xor(Value a, Value b) { return emit(VectorOp::kXor, a, b); }
  Value bit_not(Value x) { return bit_xor(x, like(x, -1)); }
  Value greater_whole(Value a, Value b) { return emit(VectorOp::kGreater, a, b); }
  Value shift_in_zeros(Value x, int count) {
    return emit(VectorOp::kShiftRight, x, like(x, count));
  }
  Value resized(Value x, bool is_wide);

  Value real_arithmetic(TenonLoopOp op, Value a, Value b);
  Value whole_arithmetic(TenonLoopOp op, Value a, Value b);
  Value bool_arithmetic(TenonLoopOp op, Value a, Value b);
  Value cast(Value x, TenonDType from, TenonDType to);
  Value to_byte(Value x, TenonDType from, bool is_signed);
  Value with_sign(Value byte);
  Value round_to_bfloat16(Value x);

  VectorBlock& block_;
};

}  // namespace tenon::cpu
