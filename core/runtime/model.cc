#include "tenon/model.h"

#include "core/devices/registry.h"
#include "core/error.h"
#include "core/fork_guard.h"
#include "core/graph/text.h"
#include "core/runtime/inputs.h"
#include "core/runtime/runner.h"
#include "core/sequence.h"

namespace tenon {
namespace {

// The caches keep to caps of their own, so they can fill a model's memory limit.
template <typename Run>
auto making_room(Runner& runner, const Run& run) {
  try {
    return run();
  } catch (const Error& error) {
    if (error.code() != StatusCode::kResourceExhausted || !runner.forget_programs()) throw;
  }
  return run();
}

}  // namespace

StatusOr<Model> Model::create(std::shared_ptr<const Source> source, ModelOptions options) {
  return catching([&] {
    const ForkGuard guard;
    const LoadScope loading(options.memory_limit);
    auto workspaces = std::make_shared<WorkspacePool>(device_named(options.device));
    return Model(loading.budget(), std::make_shared<Runner>(std::move(source), std::move(options),
                                                            std::move(workspaces)));
  });
}

const Signature& Model::signature() const { return runner_->signature(); }

const std::string& Model::device() const { return runner_->device().name(); }

StatusOr<NamedTensors> Model::run(const NamedTensors& inputs, const NamedTensors& targets,
                                  Outputs where) const {
  return catching([&] {
    std::vector<Tensor> results = unwrap(run_in_order(
        inputs_in_order(signature(), inputs), targets_in_order(signature(), targets), where));
    NamedTensors named;
    for (size_t i = 0; i < results.size(); ++i) named[outputs()[i].name] = std::move(results[i]);
    return named;
  });
}

StatusOr<std::vector<Tensor>> Model::run_in_order(std::span<const Tensor> inputs,
                                                  std::span<const Tensor> targets,
                                                  Outputs where) const {
  return catching([&] {
    const BudgetScope counted(budget_, BudgetScope::kForThisRun);
    const bool on_device = where == Outputs::kOnDevice;
    std::vector<Tensor> results = making_room(*runner_, [&] {
      return runner_->run(inputs, {.targets = targets, .keeps_outputs = on_device});
    });
    for (Tensor& result : results) {
      if (result.dtype() == DType::variant) result = detached(result, on_device);
    }
    return results;
  });
}

void Model::release_memory() const {
  // After a bad fork nothing runs, so nothing is lost.
  catching([&] {
    const ForkGuard guard;
    runner_->release_memory();
    trim_host_memory();
  }).IgnoreError();
}

StatusOr<std::vector<StepInfo>> Model::explain() const {
  return catching([&] {
    std::vector<StepInfo> steps;
    runner_->explain(steps);
    return steps;
  });
}

StatusOr<std::string> Model::graph_text() const {
  return catching([&] { return to_text(*runner_->general_plan().graph, true); });
}

StatusOr<std::vector<StepInfo>> Model::profile(const NamedTensors& inputs) const {
  return catching([&] {
    const BudgetScope counted(budget_, BudgetScope::kForThisRun);
    std::vector<StepInfo> steps;
    runner_->run(inputs_in_order(signature(), inputs), {.steps = &steps});
    return steps;
  });
}

}  // namespace tenon
