#include "frontends/onnx/scope.h"

#include "core/devices/registry.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {

const OpDef* plugin_op(const std::string& name) {
  return has_domain(name) ? find_any_op(name) : nullptr;
}

bool takes_arguments(const GraphProto& graph, size_t count) {
  bool fits = count <= graph.inputs.size();
  for (size_t i = count; i < graph.inputs.size(); ++i)
    fits &= graph.initializers.contains(graph.inputs[i].name);
  return fits;
}

void Scope::define_inputs(const Values& arguments) {
  const std::vector<TensorSpec>& inputs = proto_.inputs;
  if (!takes_arguments(proto_, arguments.size()))
    invalid("expected a graph of ", arguments.size(), " inputs, not ", inputs.size());
  for (size_t i = 0; i < arguments.size(); ++i) define(inputs[i].name, arguments[i]);
}

Value Scope::find(const std::string& name) {
  Value& value = values_[name];
  if (value) return value;
  const auto initializer = proto_.initializers.find(name);
  if (initializer == proto_.initializers.end()) {
    if (outer_ == nullptr) invalid("nothing defines the value '", name, "'");
    return value = outer_->find(name);
  }
  const Sources sources = graph_.sources();
  graph_.set_sources({name});
  value = graph_.add_constant(initializer->second);
  graph_.set_sources(sources);
  return value;
}

Values Scope::import_nodes() {
  for (const NodeProto& node : proto_.nodes)
    with_context([&] { return describe(node); }, [&] { import_node(node); });
  Values outputs;
  for (const TensorSpec& output : proto_.outputs) outputs.push_back(find(output.name));
  return outputs;
}

void Scope::import_node(const NodeProto& proto) {
  Values inputs;
  for (const std::string& name : proto.inputs)
    inputs.push_back(name.empty() ? Value() : find(name));
  graph_.set_sources({proto.name});
  OnnxNode node(proto, *this, std::move(inputs));
  const OpDef* const defined = plugin_op(proto.op);
  const Values results =
      defined != nullptr ? import_plugin_op(node, *defined) : all_rules().at(proto.op)(node).values;
  node.refuse_unread();
  for (size_t i = 0; i < proto.outputs.size(); ++i) {
    if (!node.wants_output(i)) continue;
    if (i >= results.size() || !results[i])
      unimplemented("output ", i, " ('", proto.outputs[i], "') is not supported");
    define(proto.outputs[i], results[i]);
  }
}

}  // namespace tenon::onnx
