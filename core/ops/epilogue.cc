#include "core/ops/epilogue.h"

#include <algorithm>
#include <limits>

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

constexpr std::string_view kPrefix = "Fused";

Types infer_fused(const Node& node) {
  Types types = plain_form(node.attrs).infer(node);
  expect_epilogue(node, node.inputs[0], types[0].shape);
  return types;
}

Values decompose_fused(const Values& in, const Attrs& attrs) {
  const OpDef& plain = plain_form(attrs);
  return {apply_epilogue(emit(plain.name, {in[0], in[1]}, attrs_for(plain, attrs)), in, attrs)};
}

}  // namespace

OpDef with_epilogue(const OpDef& plain) {
  return {.name = cat(kPrefix, plain.name),
          .num_inputs = 4,
          .num_optional = 2,
          .attrs = with_epilogue_attrs(plain.attrs),
          .infer = infer_fused,
          .decompose = decompose_fused,
          .multiply_adds = plain.multiply_adds,
          .revision = plain.revision};
}

// Only convolutions have a layout.
const OpDef& plain_form(const Attrs& attrs) {
  return op_named(attrs.find("channels_last") != nullptr ? "Conv" : "MatMul");
}

const OpDef* fused_form(const OpDef& op) {
  const bool is_fused =
      op.plugin == nullptr && std::ranges::count(op.attrs, "activation", &AttrDef::name) > 0;
  return is_fused ? &op : find_op(cat(kPrefix, op.name));
}

std::vector<AttrDef> with_epilogue_attrs(std::vector<AttrDef> attrs) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  // The name of the activation's op, and the attributes of all such ops.
  attrs.insert(attrs.end(), {{"activation", ""}, {"min", -kInfinity}, {"max", kInfinity}});
  return attrs;
}

void expect_epilogue(const Node& node, Value like, const Shape& shape) {
  const Value bias = node.inputs[kBiasInput];
  const Value residual = node.inputs[kResidualInput];
  expect_dtype({like, bias, residual}, Domain::kAny);
  if (bias) expect_shape(bias, "a bias", {shape[bias_axis(node.attrs, std::ssize(shape))]});
  if (residual) expect_shape(residual, "a residual", shape);
  const auto& name = node.attr<std::string>("activation");
  if (name.empty()) return;
  const OpDef& activation = op_named(name);
  if (!activation.has(kActivation)) invalid(name, " is not an activation");
  // Its own rule says which types it takes.
  activation.infer({.graph = node.graph,
                    .op = &activation,
                    .inputs = {like},
                    .attrs = attrs_for(activation, node.attrs)});
}

Value apply_epilogue(Value product, const Values& inputs, const Attrs& attrs) {
  Value y = product;
  if (const Value bias = inputs[kBiasInput]) {
    Shape shape(y.rank() - bias_axis(attrs, y.rank()), 1);
    shape[0] = bias.dim(0);
    y = y + reshape(bias, shape);
  }
  if (inputs[kResidualInput]) y = y + inputs[kResidualInput];
  const auto& activation = attrs.get<std::string>("activation");
  return activation.empty() ? y : emit(activation, {y}, attrs_for(op_named(activation), attrs));
}

Attrs attrs_for(const OpDef& op, const Attrs& attrs) {
  Attrs result;
  for (const AttrDef& attr : op.attrs) {
    const AttrValue* value = attrs.find(attr.name);
    result.set(attr.name, value != nullptr ? *value : attr.value);
  }
  return result;
}

int64_t bias_axis(const Attrs& attrs, int64_t rank) {
  const bool channels_first =
      attrs.find("channels_last") != nullptr && !attrs.get<bool>("channels_last");
  return channels_first ? 1 : rank - 1;
}

}  // namespace tenon
