// The elementwise primitives.
#include <algorithm>

#include "core/error.h"
#include "core/host_memory.h"
#include "core/ops/checks.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

template <Domain domain>
Types infer_arithmetic(const Node& node) {
  return {{expect_dtype(node.inputs, domain), broadcast_inputs(node)}};
}

template <Domain domain>
Types infer_comparison(const Node& node) {
  expect_dtype(node.inputs, domain);
  return {{DType::bool_, broadcast_inputs(node)}};
}

Types infer_select(const Node& node) {
  const DType condition = node.inputs[0].dtype();
  if (condition != DType::bool_) invalid("expected a bool condition, got ", name(condition));
  return {{expect_dtype({node.inputs[1], node.inputs[2]}, Domain::kAny), broadcast_inputs(node)}};
}

Types infer_cast(const Node& node) {
  const DType from = node.inputs[0].dtype();
  const DType to = node.attr<DType>("to");
  expect_base_dtype(to);
  if (info(from).bits == 0 || info(to).bits == 0) {
    unimplemented("there is no cast from ", name(from), " to ", name(to));
  }
  return {{to, node.inputs[0].shape()}};
}

Types infer_cast_text(const Node& node) {
  const DType from = node.inputs[0].dtype();
  const DType to = node.attr<DType>("to");
  if ((from == DType::string) == (to == DType::string))
    invalid("expected strings on just one side, got ", name(from), " and ", name(to));
  return {{to, node.inputs[0].shape()}};
}

// Not every byte is a bool.
Types infer_bit_cast(const Node& node) {
  const DType from = expect_dtype(node.inputs, Domain::kAlgebraic);
  const DType to = node.attr<DType>("to");
  if (info(from).bits != info(to).bits || to == DType::bool_)
    invalid("cannot take the bits of ", name(from), " for ", name(to));
  return {{to, node.inputs[0].shape()}};
}

Types infer_abs(const Node& node) {
  return {{real_dtype(expect_dtype(node.inputs, Domain::kAlgebraic)), node.inputs[0].shape()}};
}

Types infer_imag(const Node& node) {
  const DType dtype = node.inputs[0].dtype();
  if (!is_complex(dtype)) invalid("expected complex numbers, got ", name(dtype));
  return infer_abs(node);
}

Types infer_complex(const Node& node) {
  const DType parts = expect_dtype(node.inputs, Domain::kAny);
  if (parts != DType::float32 && parts != DType::float64) {
    invalid("expected float32 or float64, got ", name(parts));
  }
  return {{parts == DType::float32 ? DType::complex64 : DType::complex128, broadcast_inputs(node)}};
}

// Arithmetic on dimensions. A rule gives nothing where the result is not an expression of them.

using MaybeDim = std::optional<Dim>;

template <MaybeDim (*rule)(const Shape& operands)>
std::optional<Shape> track(const Node& node, const std::vector<Shape>& operands) {
  const int64_t count = product(node.types[0].shape).value();
  Shape result;
  for (int64_t i = 0; i < count; ++i) {
    Shape elements;
    for (const Shape& operand : operands) {
      if (operand.size() != 1 && std::ssize(operand) != count) return std::nullopt;
      elements.push_back(operand[operand.size() == 1 ? 0 : i]);
    }
    const MaybeDim element = rule(elements);
    if (!element) return std::nullopt;
    result.push_back(*element);
  }
  return result;
}

MaybeDim decided(bool surely, bool surely_not) {
  if (surely) return 1;
  return surely_not ? MaybeDim(0) : std::nullopt;
}

MaybeDim neg_dims(const Shape& x) { return -x[0]; }
MaybeDim add_dims(const Shape& x) { return x[0] + x[1]; }
MaybeDim sub_dims(const Shape& x) { return x[0] - x[1]; }
MaybeDim mul_dims(const Shape& x) { return x[0] * x[1]; }
MaybeDim min_dims(const Shape& x) { return min(x[0], x[1]); }
MaybeDim max_dims(const Shape& x) { return max(x[0], x[1]); }

// Div truncates, which is flooring only where nothing is negative.
MaybeDim div_dims(const Shape& x) {
  if (x[0].lower_bound() < 0 || x[1].lower_bound() < 1) return std::nullopt;
  return floor_div(x[0], x[1]);
}

MaybeDim rem_dims(const Shape& x) {
  const MaybeDim quotient = div_dims(x);
  return quotient ? MaybeDim(x[0] - *quotient * x[1]) : std::nullopt;
}

MaybeDim equal_dims(const Shape& x) {
  const Dim difference = x[0] - x[1];
  return decided(difference == 0, difference.lower_bound() > 0 || difference.upper_bound() < 0);
}

MaybeDim less_dims(const Shape& x) {
  const Dim difference = x[0] - x[1];
  return decided(difference.upper_bound() < 0, difference.lower_bound() >= 0);
}

MaybeDim less_equal_dims(const Shape& x) { return less_dims({x[0], x[1] + 1}); }

// A tracked bool is always a constant.
MaybeDim select_dims(const Shape& x) { return x[0] == 0 ? x[2] : x[1]; }

std::optional<Shape> track_cast(const Node& node, const std::vector<Shape>& operands) {
  if (node.attr<DType>("to") == DType::bool_) return std::nullopt;
  return operands[0];
}

template <Domain domain>
OpDef arithmetic(const char* name, int num_inputs, uint32_t traits = 0,
                 decltype(OpDef::track) tracker = nullptr) {
  return {.name = name,
          .num_inputs = num_inputs,
          .traits = kElementwise | traits,
          .infer = infer_arithmetic<domain>,
          .track = tracker};
}

template <Domain domain>
OpDef comparison(const char* name, uint32_t traits, decltype(OpDef::track) tracker) {
  OpDef op = arithmetic<domain>(name, 2, traits, tracker);
  op.infer = infer_comparison<domain>;
  return op;
}

}  // namespace

std::vector<OpDef> elementwise_ops() {
  using enum Domain;
  return {
      arithmetic<kAlgebraic>("Neg", 1, 0, track<neg_dims>),
      {.name = "Abs", .traits = kElementwise, .infer = infer_abs},
      {.name = "Imag", .traits = kElementwise, .infer = infer_imag},
      {.name = "Complex", .num_inputs = 2, .traits = kElementwise, .infer = infer_complex},
      arithmetic<kNumbers>("Sign", 1),
      arithmetic<kBits>("Not", 1),
      arithmetic<kFloats>("Floor", 1),
      arithmetic<kFloats>("Ceil", 1),
      arithmetic<kFloats>("Round", 1),
      arithmetic<kAnalytic>("Sqrt", 1),
      arithmetic<kAnalytic>("Exp", 1),
      arithmetic<kAnalytic>("Log", 1),
      arithmetic<kAnalytic>("Tanh", 1, kActivation),
      arithmetic<kFloats>("Erf", 1),
      arithmetic<kAnalytic>("Sin", 1),
      arithmetic<kAnalytic>("Cos", 1),
      arithmetic<kAlgebraic>("Add", 2, kCommutative, track<add_dims>),
      arithmetic<kAlgebraic>("Sub", 2, 0, track<sub_dims>),
      arithmetic<kAlgebraic>("Mul", 2, kCommutative, track<mul_dims>),
      arithmetic<kAlgebraic>("Div", 2, 0, track<div_dims>),
      arithmetic<kNumbers>("Rem", 2, 0, track<rem_dims>),
      arithmetic<kAlgebraic>("Pow", 2),
      arithmetic<kOrdered>("Min", 2, kCommutative, track<min_dims>),
      arithmetic<kOrdered>("Max", 2, kCommutative, track<max_dims>),
      arithmetic<kBits>("And", 2, kCommutative),
      arithmetic<kBits>("Or", 2, kCommutative),
      arithmetic<kBits>("Xor", 2, kCommutative),
      arithmetic<kIntegers>("ShiftLeft", 2),
      arithmetic<kIntegers>("ShiftRight", 2),
      comparison<kValues>("Equal", kCommutative, track<equal_dims>),
      comparison<kOrdered>("Less", 0, track<less_dims>),
      comparison<kOrdered>("LessEqual", 0, track<less_equal_dims>),
      {.name = "Select",
       .num_inputs = 3,
       .traits = kElementwise,
       .infer = infer_select,
       .track = track<select_dims>},
      {.name = "Cast",
       .attrs = {required<DType>("to")},
       .traits = kElementwise,
       .infer = infer_cast,
       .track = track_cast},
      {.name = "CastText",
       .attrs = {required<DType>("to")},
       .traits = kBuiltIn | kRunTime | kCall,
       .infer = infer_cast_text},
      {.name = "BitCast",
       .attrs = {required<DType>("to")},
       .traits = kElementwise,
       .infer = infer_bit_cast},
  };
}

}  // namespace tenon
