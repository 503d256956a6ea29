#include "frontends/tensorflow/restorer.h"

#include <algorithm>
#include <filesystem>

namespace tenon::tensorflow {
namespace {

std::vector<std::string_view> constant_strings(Origin origin) {
  const auto* value = origin.step != nullptr && origin.step->def.op == "Const"
                          ? origin.step->def.find<TensorProto>("value")
                          : nullptr;
  return value != nullptr ? value->get().strings() : std::vector<std::string_view>();
}

}  // namespace

Restorer::Restorer(const SavedModel& model, Linker& linker) {
  if (model.restore_op.empty()) return;
  routine_ = linker.link({.targets = {model.restore_op}});
  std::map<const Step*, std::vector<Saved>> restores;
  walk(*routine_, [&](const Step& step, const std::vector<Origin>& inputs) {
    if (step.def.op == "RestoreV2" && inputs.size() == 3) {
      const std::vector<std::string_view> keys = constant_strings(inputs[1]);
      const std::vector<std::string_view> parts = constant_strings(inputs[2]);
      std::vector<Saved>& results = restores[&step] = {};
      for (size_t i = 0; i < std::min(keys.size(), parts.size()); ++i)
        results.push_back({std::string(keys[i]), std::string(parts[i])});
    }
    const bool fills = is_assignment(step.def.op) || step.def.op.starts_with("LookupTableImport");
    if (!fills || inputs.size() < 2 || inputs[0].step == nullptr) return;
    Fill fill{inputs[0].step, &step};
    for (const auto [from, index] : std::span(inputs).subspan(1)) {
      const bool is_saved = restores.contains(from) && index < std::ssize(restores[from]);
      fill.inputs.push_back(is_saved ? std::optional(restores[from][index]) : std::nullopt);
    }
    waiting_.insert_or_assign(resource_name(fill.handle->def), std::move(fill));
  });
  const std::string prefix = std::filesystem::path(model.folder) / "variables" / "variables";
  std::error_code error;
  if (std::filesystem::exists(prefix + ".index", error)) checkpoint_.emplace(prefix);
}

void Restorer::restore(const NodeDef& handle, const std::shared_ptr<Resources>& resources) {
  const auto found = waiting_.find(resource_name(handle));
  if (found == waiting_.end() || found->second.handle->def.op != handle.op) return;
  with_context([&] { return describe(handle); }, [&] { perform(found->second, resources); });
  waiting_.erase(found);
}

void Restorer::perform(const Fill& fill, const std::shared_ptr<Resources>& resources) const {
  if (!checkpoint_)
    fail(StatusCode::kNotFound,
         "its value should be in variables/variables.index, which is missing");
  const auto context = std::make_shared<Context>(Context{resources});
  if (is_variable(fill.handle->def.op))
    context->add_changing(resources->variable(fill.handle->def));
  Graph graph;
  Values state(context->changing.size());
  Scope scope(graph, context, state);
  Values inputs = scope.apply(*fill.handle, {});
  for (const std::optional<Saved>& saved : fill.inputs) {
    if (!saved) unimplemented("the restore op computes its value, which is not supported");
    inputs.push_back(graph.add_constant(checkpoint_->read(saved->key, saved->part)));
  }
  scope.apply(*fill.step, inputs);
  if (state.empty()) return;
  const std::lock_guard lock(resources->values_mutex);
  context->changing[0]->value = state[0].node().attr<Tensor>("value");
}

}  // namespace tenon::tensorflow
