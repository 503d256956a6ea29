// The public elementwise ops.
#include "core/eager/operands.h"
#include "core/ops/functions.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

using Result = StatusOr<Tensor>;
using In = const TensorLike&;

Value negation(Value x) { return emit("Not", {x}); }

const Values& booleans(const RuleCall& call) {
  for (const Value x : call.in) {
    if (x.dtype() != DType::bool_) invalid("expected bool, got ", name(x.dtype()));
  }
  return call.in;
}

Value true_quotient(const RuleCall& call) {
  const DType dtype = call.in[0].dtype();
  if (dtype != call.in[1].dtype() || !(is_integer(dtype) || is_quantized(dtype))) {
    return call.in[0] / call.in[1];
  }
  const DType wide = info(dtype).bits <= 16 ? DType::float32 : DType::float64;
  return cast(call.in[0], wide) / cast(call.in[1], wide);
}

}  // namespace

Result cast(In x, DType dtype) {
  return catching([&] {
    // A bare float has all its digits until the cast.
    const bool is_float = x.tensor() == nullptr && x.dtype() == DType::float32;
    Tensor tensor = tensor_of(x, is_float ? DType::float64 : DType::invalid);
    if (tensor && tensor.dtype() == dtype) return tensor;
    const auto build = [](const RuleCall& c) {
      return cast(c.in[0], static_cast<DType>(c.params[0]));
    };
    return dispatch({"Cast", build}, {&tensor, 1}, {as_datatype_enum(dtype)});
  });
}

Result abs(In x) { return call_op({"Abs"}, {}, x); }
Result ceil(In x) { return call_op({"Ceil"}, {}, x); }
Result conj(In x) {
  return call_op({"Conj", [](const RuleCall& c) { return conjugate(c.in[0]); }}, {}, x);
}
Result cos(In x) { return call_op({"Cos"}, {}, x); }
Result erf(In x) { return call_op({"Erf"}, {}, x); }
Result exp(In x) { return call_op({"Exp"}, {}, x); }
Result floor(In x) { return call_op({"Floor"}, {}, x); }
Result gelu(In x, bool approximate) { return call_op({approximate ? "GeluTanh" : "Gelu"}, {}, x); }
Result imag(In x) { return is_complex(x.dtype()) ? call_op({"Imag"}, {}, x) : zeros_like(x); }
Result invert(In x) { return call_op({"Not"}, {}, x); }
Result log(In x) { return call_op({"Log"}, {}, x); }
Result negative(In x) { return call_op({"Neg"}, {}, x); }
Result relu(In x) { return call_op({"Relu"}, {}, x); }
Result sigmoid(In x) { return call_op({"Sigmoid"}, {}, x); }
Result sign(In x) { return call_op({"Sign"}, {}, x); }
Result sin(In x) { return call_op({"Sin"}, {}, x); }
Result sqrt(In x) { return call_op({"Sqrt"}, {}, x); }
Result tanh(In x) { return call_op({"Tanh"}, {}, x); }

Result is_nan(In x) { return not_equal(x, x); }
Result square(In x) { return multiply(x, x); }
Result real(In x) { return is_complex(x.dtype()) ? cast(x, real_dtype(x.dtype())) : identity(x); }
Result round(In x) { return is_integer(x.dtype()) ? identity(x) : call_op({"Round"}, {}, x); }

Result rsqrt(In x) {
  const auto build = [](const RuleCall& c) {
    return cast(1 / sqrt(widened(c.in[0])), c.in[0].dtype());
  };
  return call_op({"Rsqrt", build}, {}, x);
}

Result add(In x, In y) { return call_op({"Add"}, {}, x, y); }
Result subtract(In x, In y) { return call_op({"Sub"}, {}, x, y); }
Result multiply(In x, In y) { return call_op({"Mul"}, {}, x, y); }
Result divide(In x, In y) { return call_op({"Div", true_quotient}, {}, x, y); }
Result floordiv(In x, In y) {
  return call_op({"FloorDiv", [](const RuleCall& c) { return floored_quotient(c.in[0], c.in[1]); }},
                 {}, x, y);
}
Result floormod(In x, In y) {
  return call_op(
      {"FloorMod", [](const RuleCall& c) { return floored_remainder(c.in[0], c.in[1]); }}, {}, x,
      y);
}
Result pow(In x, In y) { return call_op({"Pow"}, {}, x, y); }
Result minimum(In x, In y) { return call_op({"Min"}, {}, x, y); }
Result maximum(In x, In y) { return call_op({"Max"}, {}, x, y); }
Result complex(In real, In imag) { return call_op({"Complex"}, {}, real, imag); }

Result clip_by_value(In x, In low, In high) {
  const auto build = [](const RuleCall& c) { return maximum(minimum(c.in[0], c.in[2]), c.in[1]); };
  return call_op({"ClipByValue", build}, {}, x, low, high);
}

Result equal(In x, In y) { return call_op({"Equal"}, {}, x, y); }
Result less(In x, In y) { return call_op({"Less"}, {}, x, y); }
Result less_equal(In x, In y) { return call_op({"LessEqual"}, {}, x, y); }
Result greater(In x, In y) { return call_op({"Less"}, {}, y, x); }
Result greater_equal(In x, In y) { return call_op({"LessEqual"}, {}, y, x); }

Result not_equal(In x, In y) {
  return call_op({"NotEqual", [](const RuleCall& c) { return negation(emit("Equal", c.in)); }}, {},
                 x, y);
}

Result bitwise_and(In x, In y) { return call_op({"And"}, {}, x, y); }
Result bitwise_or(In x, In y) { return call_op({"Or"}, {}, x, y); }
Result bitwise_xor(In x, In y) { return call_op({"Xor"}, {}, x, y); }

Result logical_not(In x) {
  return call_op({"LogicalNot", [](const RuleCall& c) { return emit("Not", booleans(c)); }}, {}, x);
}

Result logical_and(In x, In y) {
  return call_op({"LogicalAnd", [](const RuleCall& c) { return emit("And", booleans(c)); }}, {}, x,
                 y);
}

Result logical_or(In x, In y) {
  return call_op({"LogicalOr", [](const RuleCall& c) { return emit("Or", booleans(c)); }}, {}, x,
                 y);
}

Result logical_xor(In x, In y) {
  return call_op({"LogicalXor", [](const RuleCall& c) { return emit("Xor", booleans(c)); }}, {}, x,
                 y);
}

}  // namespace tenon
