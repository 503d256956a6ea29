#include "plugins/cpu/jit/vector_builder.h"

#include <cmath>

#include "tenon/plugin/expansions.h"
#include "tenon/plugin/scalar.h"

namespace tenon::cpu {
namespace {

using enum VectorOp;
using Value = VectorBuilder::Value;

bool is_real(TenonDType dtype) {
  return dtype == TENON_DT_FLOAT || dtype == TENON_DT_HALF || dtype == TENON_DT_BFLOAT16;
}

bool is_whole(TenonDType dtype) { return dtype == TENON_DT_INT32 || dtype == TENON_DT_INT64; }

// These are only converted, and have the lanes of int32 meanwhile.
bool is_byte(TenonDType dtype) { return dtype == TENON_DT_INT8 || dtype == TENON_DT_UINT8; }

bool has_lanes(TenonDType dtype) {
  return is_real(dtype) || is_whole(dtype) || dtype == TENON_DT_BOOL;
}

template <typename Narrow>
float widened(int64_t bits) {
  return plugin::convert<float>(std::bit_cast<Narrow>(static_cast<uint16_t>(bits)));
}

}  // namespace

bool VectorBuilder::supports(TenonLoopOp op, TenonDType operand, TenonDType result) {
  if (op == TENON_LOOP_CAST && is_byte(operand)) operand = TENON_DT_INT32;
  if (op == TENON_LOOP_CAST && is_byte(result)) result = TENON_DT_INT32;
  if (!has_lanes(operand) || !has_lanes(result)) return false;
  switch (op) {
    case TENON_LOOP_CAST:
      // AVX2 cannot convert between int64 and floats, and an int32 would be rounded twice on its
      // way to bfloat16.
      return !(is_real(result) && operand == TENON_DT_INT64) &&
             !(is_real(operand) && result == TENON_DT_INT64) &&
             !(operand == TENON_DT_INT32 && result == TENON_DT_BFLOAT16);
    case TENON_LOOP_DIV:
      return operand == TENON_DT_FLOAT;
    case TENON_LOOP_SIN:
    case TENON_LOOP_COS:
    case TENON_LOOP_REM:
    case TENON_LOOP_POW:
      return false;
    default:
      return true;
  }
}

Value VectorBuilder::push(const VectorInstruction& instruction) {
  block_.push_back(instruction);
  return static_cast<Value>(block_.size()) - 1;
}

Value VectorBuilder::constant(TenonDType dtype, int64_t bits) {
  if (dtype == TENON_DT_HALF) return real(widened<plugin::Half>(bits));
  if (dtype == TENON_DT_BFLOAT16) return real(widened<plugin::BFloat16>(bits));
  if (dtype == TENON_DT_BOOL) return whole((bits & 1) != 0 ? -1 : 0);
  if (dtype == TENON_DT_INT8) return whole(static_cast<int8_t>(bits));
  if (dtype != TENON_DT_INT64) return whole(static_cast<int32_t>(bits));
  return push({.op = kConstant, .is_wide = true, .immediate = bits});
}

Value VectorBuilder::load(VectorOp op, int stream, TenonDType dtype) {
  const Value raw =
      push({.op = op, .is_wide = dtype == TENON_DT_INT64, .immediate = stream, .dtype = dtype});
  if (dtype == TENON_DT_BOOL) return greater_whole(raw, whole(0));
  if (dtype == TENON_DT_INT8) return with_sign(raw);
  return dtype == TENON_DT_BFLOAT16 ? shift_left(raw, 16) : raw;
}

void VectorBuilder::store(VectorOp op, TenonDType dtype, Value value) {
  if (dtype == TENON_DT_BOOL) value = bit_and(value, whole(1));
  if (dtype == TENON_DT_INT8) value = bit_and(value, whole(0xff));
  if (dtype == TENON_DT_BFLOAT16) value = shift_in_zeros(value, 16);
  if (dtype == TENON_DT_HALF && value + 1 == std::ssize(block_) &&
      block_.back().op == kRoundToHalf) {
    value = block_.back().args[0];  // the store rounds it
    block_.pop_back();
  }
  push({op, block_[value].is_wide, {value, -1, -1}, 0, dtype});
}

Value VectorBuilder::arithmetic(TenonLoopOp op, TenonDType operand, TenonDType result,
                                std::array<Value, 3> args) {
  const auto [a, b, c] = args;
  if (op == TENON_LOOP_CAST) return cast(a, operand, result);
  if (op == TENON_LOOP_SELECT) return select(a, b, c);
  if (operand == TENON_DT_BOOL) return bool_arithmetic(op, a, b);
  return is_whole(operand) ? whole_arithmetic(op, a, b) : real_arithmetic(op, a, b);
}

Value VectorBuilder::select(Value test, Value a, Value b) {
  return emit(kSelect, resized(test, block_[a].is_wide), a, b);
}

Value VectorBuilder::emit(VectorOp op, Value a, Value b, Value c) {
  return push({op, block_[a].is_wide, {a, b, c}});
}

Value VectorBuilder::like(Value x, int64_t number) {
  return constant(block_[x].is_wide ? TENON_DT_INT64 : TENON_DT_INT32, number);
}

Value VectorBuilder::compare(Comparison test, Value a, Value b) {
  return push({kCompare, false, {a, b, -1}, test});
}

Value VectorBuilder::resized(Value x, bool is_wide) {
  return block_[x].is_wide == is_wide ? x
                                      : push({is_wide ? kWiden : kNarrow, is_wide, {x, -1, -1}});
}

Value VectorBuilder::real_arithmetic(TenonLoopOp op, Value a, Value b) {
  plugin::Expansions expand(*this);
  const auto rounded = [&](Rounding way) { return push({kRound, false, {a, -1, -1}, way}); };
  // All ones is a NaN.
  const auto keeping_nan = [&](Value result) {
    return bit_or(result, compare(kIsUnordered, a, a));
  };
  // clang-format off
  switch (op) {
    case TENON_LOOP_NEG: return bit_xor(a, whole(INT32_MIN));
    case TENON_LOOP_ABS: return bit_and(a, whole(INT32_MAX));
    case TENON_LOOP_SIGN: return select(less(real(0), a), real(1), select(less(a, real(0)), real(-1), a));
    case TENON_LOOP_FLOOR: return rounded(kDown);
    case TENON_LOOP_CEIL: return rounded(kUp);
    case TENON_LOOP_ROUND: return rounded(kToNearest);
    case TENON_LOOP_SQRT: return emit(kSqrt, a);
    case TENON_LOOP_EXP: return expand.exp(a);
    case TENON_LOOP_LOG: return expand.log(a);
    case TENON_LOOP_TANH: return expand.tanh(a);
    case TENON_LOOP_ERF: return expand.erf(a);
    case TENON_LOOP_ADD: return add(a, b);
    case TENON_LOOP_SUB: return sub(a, b);
    case TENON_LOOP_MUL: return mul(a, b);
    case TENON_LOOP_DIV: return div(a, b);
    case TENON_LOOP_MIN: return keeping_nan(at_most(a, b));
    case TENON_LOOP_MAX: return keeping_nan(at_least(a, b));
    case TENON_LOOP_EQUAL: return equal(a, b);
    case TENON_LOOP_LESS: return less(a, b);
    default: return compare(kIsLessOrEqual, a, b);
  }
  // clang-format on
}

Value VectorBuilder::whole_arithmetic(TenonLoopOp op, Value a, Value b) {
  const auto is_negative = [&] { return greater_whole(like(a, 0), a); };
  switch (op) {
    case TENON_LOOP_NEG:
      return sub_whole(like(a, 0), a);
    case TENON_LOOP_ABS: {
      const Value sign = is_negative();
      return sub_whole(bit_xor(a, sign), sign);
    }
    case TENON_LOOP_SIGN:
      return sub_whole(is_negative(), greater_whole(a, like(a, 0)));
    case TENON_LOOP_ADD:
      return add_whole(a, b);
    case TENON_LOOP_SUB:
      return sub_whole(a, b);
    case TENON_LOOP_MUL: {
      const Value low = emit(kMul, a, b);
      if (!block_[a].is_wide) return low;
      const Value cross =
          add_whole(emit(kMul, shift_in_zeros(a, 32), b), emit(kMul, a, shift_in_zeros(b, 32)));
      return add_whole(low, shift_left(cross, 32));
    }
    case TENON_LOOP_MIN:
      return select(greater_whole(a, b), b, a);
    case TENON_LOOP_MAX:
      return select(greater_whole(a, b), a, b);
    case TENON_LOOP_SHIFT_LEFT:
      return emit(kShiftLeft, a, b);
    case TENON_LOOP_SHIFT_RIGHT: {
      const Value sign = is_negative();
      return bit_xor(emit(kShiftRight, bit_xor(a, sign), b), sign);
    }
    case TENON_LOOP_EQUAL:
      return resized(emit(kEqual, a, b), false);
    case TENON_LOOP_LESS:
      return resized(greater_whole(b, a), false);
    case TENON_LOOP_LESS_EQUAL:
      return bit_not(resized(greater_whole(a, b), false));
    default:
      return bool_arithmetic(op, a, b);  // the bitwise ops
  }
}

Value VectorBuilder::bool_arithmetic(TenonLoopOp op, Value a, Value b) {
  if (op == TENON_LOOP_NOT) return bit_not(a);
  if (op == TENON_LOOP_AND || op == TENON_LOOP_MIN) return bit_and(a, b);
  if (op == TENON_LOOP_OR || op == TENON_LOOP_MAX) return bit_or(a, b);
  if (op == TENON_LOOP_XOR) return bit_xor(a, b);
  if (op == TENON_LOOP_EQUAL) return bit_not(bit_xor(a, b));
  return op == TENON_LOOP_LESS ? bit_and(bit_not(a), b) : bit_or(bit_not(a), b);
}

Value VectorBuilder::cast(Value x, TenonDType from, TenonDType to) {
  if (from == to) return x;
  if (is_byte(to)) return to_byte(x, from, to == TENON_DT_INT8);
  if (is_byte(from)) return cast(x, TENON_DT_INT32, to);
  if (to == TENON_DT_BOOL) {
    return bit_not(is_real(from) ? equal(x, real(0)) : resized(emit(kEqual, x, like(x, 0)), false));
  }
  if (from == TENON_DT_BOOL)
    return resized(bit_and(x, is_real(to) ? real(1) : whole(1)), to == TENON_DT_INT64);
  if (is_whole(to)) {
    if (is_whole(from)) return resized(x, to == TENON_DT_INT64);
    // What is too large becomes INT32_MAX, and NaN becomes 0.
    const Value saturated = bit_xor(emit(kTruncate, x), compare(kIsLessOrEqual, real(0x1p31F), x));
    return bit_and(saturated, equal(x, x));
  }
  if (is_whole(from)) x = to_real(x);
  if (to == TENON_DT_HALF) return emit(kRoundToHalf, x);
  return to == TENON_DT_BFLOAT16 ? round_to_bfloat16(x) : x;
}

Value VectorBuilder::to_byte(Value x, TenonDType from, bool is_signed) {
  if (is_real(from)) {
    const float least = is_signed ? -128 : 0;
    const Value number = bit_and(x, equal(x, x));
    return emit(kTruncate, at_most(at_least(number, real(least)), real(least + 255)));
  }
  const Value low = bit_and(cast(x, from, TENON_DT_INT32), whole(0xff));
  return is_signed ? with_sign(low) : low;
}

Value VectorBuilder::with_sign(Value byte) {
  return sub_whole(bit_xor(byte, whole(0x80)), whole(0x80));
}

Value VectorBuilder::round_to_bfloat16(Value x) {
  const Value last_kept_bit = bit_and(shift_in_zeros(x, 16), whole(1));
  const Value raised = add_whole(add_whole(x, whole(0x7fff)), last_kept_bit);
  return bit_and(bit_or(raised, compare(kIsUnordered, x, x)), whole(~0xffff));
}

}  // namespace tenon::cpu
