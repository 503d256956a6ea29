#include "core/ops/epilogue.h"

#include <limits>

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

constexpr std::string_view kPrefix = "Fused";

// Those of `attrs` that `op` has.
Attrs attrs_for(const OpDef& op, const Attrs& attrs) {
  Attrs result;
  for (const AttrDef& attr : op.attrs) result.set(attr.name, attrs.at(attr.name));
  return result;
}

// Only convolutions have a layout.
const OpDef& plain_form(const Attrs& attrs) {
  return op_named(attrs.find("channels_last") != nullptr ? "Conv" : "MatMul");
}

Types infer_fused(const Node& node) {
  expect_dtype(node.inputs, Domain::kAny);
  Types types = plain_form(node.attrs).infer(node);
  const Shape& shape = types[0].shape;
  if (const Value bias = node.inputs[kBiasInput]) {
    expect_shape(bias, "a bias", {shape[bias_axis(node.attrs, std::ssize(shape))]});
  }
  if (const Value residual = node.inputs[kResidualInput])
    expect_shape(residual, "a residual", shape);
  const auto& activation = node.attr<std::string>("activation");
  if (!activation.empty() && !op_named(activation).has(kActivation)) {
    invalid(activation, " is not an activation");
  }
  return types;
}

Values decompose_fused(const Values& in, const Attrs& attrs) {
  const OpDef& plain = plain_form(attrs);
  Value y = emit(plain.name, {in[0], in[1]}, attrs_for(plain, attrs));
  if (const Value bias = in[kBiasInput]) {
    Shape shape(y.rank() - bias_axis(attrs, y.rank()), 1);
    shape[0] = bias.dim(0);
    y = y + reshape(bias, shape);
  }
  if (in[kResidualInput]) y = y + in[kResidualInput];
  const auto& activation = attrs.get<std::string>("activation");
  if (!activation.empty()) y = emit(activation, {y}, attrs_for(op_named(activation), attrs));
  return {y};
}

}  // namespace

OpDef with_epilogue(const OpDef& plain) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  OpDef fused{.name = cat(kPrefix, plain.name),
              .num_inputs = 4,
              .num_optional = 2,
              .attrs = plain.attrs,
              .infer = infer_fused,
              .decompose = decompose_fused};
  // The name of the activation's op, and the attributes of all such ops.
  fused.attrs.insert(fused.attrs.end(),
                     {{"activation", ""}, {"min", -kInfinity}, {"max", kInfinity}});
  return fused;
}

const OpDef* fused_form(const OpDef& op) {
  return op.name.starts_with(kPrefix) ? &op : find_op(cat(kPrefix, op.name));
}

int64_t bias_axis(const Attrs& attrs, int64_t rank) {
  const bool channels_first =
      attrs.find("channels_last") != nullptr && !attrs.get<bool>("channels_last");
  return channels_first ? 1 : rank - 1;
}

}  // namespace tenon
