#include "frontends/onnx/rules.h"

#include <algorithm>

#include "core/devices/plugin_op.h"
#include "core/ops/op_def.h"
#include "frontends/onnx/scope.h"
#include "frontends/onnx/tensor_proto.h"

namespace tenon::onnx {

OnnxNode::OnnxNode(const NodeProto& proto, Scope& scope, Values inputs)
    : proto_(proto), scope_(scope), graph_(scope.graph()), inputs_(std::move(inputs)) {}

Value OnnxNode::input(size_t index) {
  const Value value = optional_input(index);
  if (!value) invalid("input ", index, " is missing");
  return value;
}

Value OnnxNode::optional_input(size_t index) {
  read_inputs_.insert(index);
  return index < inputs_.size() ? inputs_[index] : Value();
}

Values OnnxNode::inputs() {
  Values all = {input(0)};
  for (size_t i = 1; i < inputs_.size(); ++i) all.push_back(input(i));
  return all;
}

Shape OnnxNode::sizes(size_t index) {
  const Value value = input(index);
  return graph_.read_sizes(value, scope_.prefix() + proto_.inputs[index]);
}

std::optional<Shape> OnnxNode::sizes(size_t index, const std::string& attribute) {
  if (const std::optional<Ints> values = find<Ints>(attribute)) return to_shape(*values);
  return optional_input(index) ? std::optional(sizes(index)) : std::nullopt;
}

std::optional<Ints> OnnxNode::ints(size_t index, const std::string& attribute) {
  const std::optional<Shape> values = sizes(index, attribute);
  return values ? std::optional(graph_.fixed(*values)) : std::nullopt;
}

// Nodes may share a name, but not an output.
std::string OnnxNode::key(const std::string& label) const {
  const auto output = std::ranges::find_if_not(proto_.outputs, &std::string::empty);
  return cat(scope_.prefix(), output != proto_.outputs.end() ? *output : proto_.name, ":", label);
}

Values OnnxNode::inline_graph(const std::string& attribute, const Values& arguments) {
  const auto body = required<GraphAttribute>(attribute);
  Scope inner(graph_, *body, key(cat(attribute, graphs_inlined_++, "/")), &scope_);
  Values results = with_context([&] { return attribute; },
                                [&] {
                                  inner.define_inputs(arguments);
                                  return inner.import_nodes();
                                });
  graph_.set_sources({proto_.name});
  return results;
}

void OnnxNode::refuse_unread() const {
  for (const auto& [name, value] : proto_.attributes) {
    // Before opset 6, a hint that memory may be reused.
    if (opset() < 6 && name == "consumed_inputs") continue;
    if (!read_attributes_.contains(name))
      unimplemented("the attribute '", name, "' is not supported");
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i] && !read_inputs_.contains(i))
      unimplemented("input ", i, " ('", proto_.inputs[i], "') is not supported");
  }
}

Values import_plugin_op(OnnxNode& node, const OpDef& op) {
  Values inputs;
  for (int i = 0; i < op.num_inputs; ++i) {
    Value& input = inputs.emplace_back(node.optional_input(i));
    if (!input || !op.plugin->is_size_input(i)) continue;
    const TensorType type{DType::int64, to_shape(node.graph().fixed(input.shape()))};
    input = node.graph().add_sizes(type, node.sizes(i));
  }
  Attrs attrs;
  for (const AttrDef& attr : op.attrs) {
    const auto read = [&]<typename T>(const T& /*default*/) {
      if constexpr (std::is_same_v<T, bool>) {
        if (const auto value = node.find<int64_t>(attr.name)) attrs.set(attr.name, *value != 0);
      } else if constexpr (std::is_same_v<T, DType>) {
        if (const auto value = node.find<int64_t>(attr.name))
          attrs.set(attr.name, to_dtype(*value));
      } else if constexpr (std::is_same_v<T, int64_t> || std::is_same_v<T, double> ||
                           std::is_same_v<T, std::string> || std::is_same_v<T, Ints> ||
                           std::is_same_v<T, Tensor>) {
        if (const auto value = node.find<T>(attr.name)) attrs.set(attr.name, *value);
      }
    };
    std::visit(read, attr.value);
  }
  return node.graph().add_node(op, std::move(inputs), attrs);
}

Shape flattened(const Shape& shape, int64_t axis) {
  return {product(subshape(shape, 0, axis)), product(subshape(shape, axis, std::ssize(shape)))};
}

}  // namespace tenon::onnx
