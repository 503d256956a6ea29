// The ops that the executor does itself: where values come from, and where symbols do.
#include <algorithm>

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

Types infer_input(const Node& node) {
  const auto& shape = node.attr<Shape>("shape");
  for (const Dim& dim : shape) {
    if (dim.lower_bound() < 0 || (!dim.is_constant() && dim.as_symbol() == nullptr)) {
      invalid("an input's dimension must be a size or one symbol, not ", dim.to_string());
    }
  }
  return {{node.attr<DType>("dtype"), shape}};
}

Types infer_constant(const Node& node) {
  const auto& value = node.attr<Tensor>("value");
  return {{value.dtype(), to_shape(value.shape())}};
}

Types infer_sizes(const Node& node) {
  const TensorType type{node.attr<DType>("dtype"), node.attr<Shape>("shape")};
  if (!is_integer(type.dtype) || product(type.shape) != std::ssize(node.attr<Shape>("values"))) {
    invalid("the values do not make a tensor of type ", to_string(type));
  }
  return {type};
}

Types infer_read_sizes(const Node& node) {
  expect_dtype(node.inputs, Domain::kIntegers);
  const auto& symbols = node.attr<Shape>("symbols");
  if (product(node.inputs[0].shape()) != std::ssize(symbols) ||
      !std::ranges::all_of(symbols, &Dim::as_symbol)) {
    invalid("expected one symbol for each element of ", to_string(node.inputs[0].type()));
  }
  return {};
}

Types infer_guarantee_const(const Node& node) {
  if (node.inputs[0].dtype() == DType::resource) {
    invalid("the input of guarantee_const cannot be a resource variable");
  }
  return {node.inputs[0].type()};
}

// The result is the condition.
Types infer_assert(const Node& node) {
  const TensorType& type = node.inputs[0].type();
  if (type != TensorType{DType::bool_, {}})
    invalid("expected bool[] for the condition, got ", to_string(type));
  return {type};
}

}  // namespace

std::vector<OpDef> built_in_ops() {
  return {
      {.name = "Input",
       .num_inputs = 0,
       .attrs = {required<std::string>("name"), required<DType>("dtype"), required<Shape>("shape")},
       .traits = kBuiltIn | kRunTime | kStateful,
       .infer = infer_input},
      {.name = "Constant",
       .num_inputs = 0,
       .attrs = {required<Tensor>("value")},
       .traits = kBuiltIn,
       .infer = infer_constant},
      {.name = "Sizes",
       .num_inputs = 0,
       .attrs = {required<Shape>("values"), {"dtype", DType::int64}, required<Shape>("shape")},
       .traits = kBuiltIn | kRunTime,
       .infer = infer_sizes},
      {.name = "ReadSizes",
       .attrs = {required<Shape>("symbols")},
       .traits = kBuiltIn | kRunTime | kStateful,
       .infer = infer_read_sizes},
      {.name = "GuaranteeConst", .traits = kBuiltIn | kView, .infer = infer_guarantee_const},
      {.name = "Assert",
       .num_inputs = OpDef::kAnyNumber,
       .attrs = {required<std::string>("message"), {"shown", 3}},
       .traits = kBuiltIn | kRunTime | kCall | kStateful,
       .infer = infer_assert},
  };
}

}  // namespace tenon
