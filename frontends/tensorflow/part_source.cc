#include "frontends/tensorflow/part_source.h"

#include <algorithm>

#include "core/weight.h"
#include "tenon/device.h"

namespace tenon::tensorflow {
namespace {

std::vector<Tensor> values_of(const Context& context) {
  const std::lock_guard lock(context.resources->values_mutex);
  std::vector<Tensor> values;
  values.reserve(context.changing.size());
  for (const VariablePtr& variable : context.changing) values.push_back(variable->value);
  return values;
}

}  // namespace

PartSource::PartSource(Part part, const std::shared_ptr<Resources>& resources,
                       const std::set<const Variable*>& unsteady, bool runs_once)
    : part_(std::move(part)) {
  Context context{resources};
  std::set<const Variable*> seen;
  std::vector<VariablePtr> only_read;
  const std::lock_guard lock(resources->values_mutex);
  for (const NodeDef* node : part_.leaves) {
    if (!is_variable(node->op)) continue;
    const VariablePtr variable = resources->variable(*node);
    if (!seen.insert(variable.get()).second) continue;
    if (part_.assigned.contains(variable->spec.name)) {
      context.add_changing(variable);
    } else if (unsteady.contains(variable.get())) {
      only_read.push_back(variable);
    } else {
      context.constants[variable.get()] = variable->value;
    }
  }
  num_assigned_ = context.changing.size();
  for (const VariablePtr& variable : only_read) context.add_changing(variable);
  for (const VariablePtr& variable : context.changing) {
    TensorSpec spec = variable->spec;
    spec.name = variable->to_string();
    if (state_.outputs.size() < num_assigned_) state_.outputs.push_back(spec);
    spec.has_default = spec.is_optional = true;
    if (runs_once) {
      first_values_.push_back(variable->value);
    } else {
      state_.inputs.push_back(spec);
    }
  }
  context_ = std::make_shared<Context>(std::move(context));
}

Values PartSource::trace(Graph& graph, const Values& inputs) const {
  const auto constant = [&](const Tensor& tensor) {
    return tensor ? graph.add_constant(tensor) : Value();
  };
  const size_t num_inputs = signature().inputs.size();
  Values arguments;
  for (size_t i = 0; i < part_.defaults.size(); ++i)
    arguments.push_back(i < num_inputs && inputs[i] ? inputs[i] : constant(part_.defaults[i]));
  Values state(inputs.begin() + num_inputs, inputs.end());
  for (const Tensor& value : first_values_) state.push_back(constant(value));

  Scope scope(graph, context_, state);
  Values outputs = scope.run(*part_.routine, arguments);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = scope.dereferenced(outputs[i]);
    if (outputs[i].dtype() == DType::resource)
      unimplemented("'", signature().outputs[i].name, "' is a handle, which cannot be fetched");
  }
  for (size_t i = 0; i < num_assigned_; ++i) outputs.push_back(scope.read(*context_->changing[i]));
  return outputs;
}

void PartSource::update(const Update& run) const {
  Resources& resources = *context_->resources;
  std::unique_lock turn(resources.update_mutex, std::defer_lock);
  if (num_assigned_ > 0) turn.lock();
  const std::vector<Tensor> assigned =
      run(state_.inputs.empty() ? std::vector<Tensor>() : values_of(*context_));
  const std::lock_guard lock(resources.values_mutex);
  for (size_t i = 0; i < num_assigned_; ++i) context_->changing[i]->value = assigned[i];
}

ModelOptions PartSource::completed(ModelOptions options) const {
  if (part_.routine->must_compile && !options.jit_compile) options.jit_compile = true;
  if (options.device != "auto" || part_.devices.empty()) return options;
  const auto context = [&] {
    return cat("the graph asks for ", join(part_.devices), "; name a device to run it there");
  };
  with_context(context, [&] {
    if (part_.devices.size() > 1) invalid("a model runs on one device");
    options.device = unwrap(find_device(*part_.devices.begin())).name;
  });
  return options;
}

void PartSource::make_weights() const {
  for (const auto& [variable, value] : context_->constants) turn_into_weight(value);
}

bool PartSource::is_current(std::set<const Variable*>& unsteady) const {
  const auto id = [](const Tensor& tensor) { return tensor ? tensor.storage_id() + 1 : 0; };
  const std::lock_guard lock(context_->resources->values_mutex);
  bool all_same = true;
  for (const auto& [variable, value] : context_->constants) {
    if (id(variable->value) == id(value)) continue;
    all_same = false;
    if (value) unsteady.insert(variable);
  }
  return all_same;
}

}  // namespace tenon::tensorflow
