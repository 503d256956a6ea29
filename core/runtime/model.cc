#include "tenon/model.h"

#include <algorithm>
#include <tuple>

#include "core/devices/registry.h"
#include "core/error.h"
#include "core/graph/source.h"
#include "core/graph/text.h"
#include "core/ops/ops.h"
#include "core/runtime/inputs.h"
#include "core/runtime/program.h"
#include "core/runtime/step_info.h"

namespace tenon {
namespace {

constexpr int kNotFed = -1;

// What one trace takes as given.
struct Specialization {
  bool operator<(const Specialization& other) const {
    return std::tie(ranks, trust_names, fixed) <
           std::tie(other.ranks, other.trust_names, other.fixed);
  }

  Ints ranks;  // of each input, or kNotFed
  // Whether dimensions of one name are taken to be equal. Exporters reuse names such as "?".
  bool trust_names = true;
  SymbolValues fixed;
};

Placer make_placer(const std::string& device) {
  const Registry& registry = Registry::global_with_installed();
  return Placer(registry.chain(registry.device(device)));
}

}  // namespace

class Model::Impl {
 public:
  Impl(std::shared_ptr<const Source> source, ModelOptions options)
      : source_(std::move(source)),
        options_(std::move(options)),
        signature_(source_->signature()),
        fallback_(options_.fallback.value_or(config::fallback())),
        placer_(make_placer(options_.device)),
        workspaces_(placer_.device()) {
    source_->check_supported();
    if (options_.threads.value_or(0) < 0) invalid("the number of threads must not be negative");
    for (const auto& [name, shape] : options_.shapes) fix_shape(signature_, name, shape);
    for (const std::string& name : options_.const_inputs) input_position(signature_, name);

    for (const TensorSpec& spec : signature_.inputs) {
      if (!spec.shape && !spec.has_default) return;  // only a run can show the rank
      general_ranks_.push_back(spec.has_default ? kNotFed : std::ssize(*spec.shape));
    }
    general_ = compile({general_ranks_});
    // Declared output shapes are often stale.
    const Values& outputs = general_->plan().graph->outputs();
    for (size_t i = 0; i < outputs.size(); ++i) {
      signature_.outputs[i].dtype = outputs[i].dtype();
      signature_.outputs[i].shape = to_extents(outputs[i].shape());
    }
  }

  const Signature& signature() const { return signature_; }
  const Device& device() const { return placer_.device(); }

  const Plan& general_plan() const {
    if (!general_ || general_->plan().graph->outputs().size() != signature_.outputs.size()) {
      fail(StatusCode::kFailedPrecondition,
           "the steps of this model depend on its inputs, so give some");
    }
    return general_->plan();
  }

  // Each miss fixes at least one more symbol, so the loop ends.
  std::vector<Tensor> run(std::span<const Tensor> inputs, std::vector<StepInfo>* steps) {
    check_inputs(signature_, inputs);
    Specialization specialization;
    std::vector<Tensor> fed;
    for (const Tensor& input : inputs) {
      specialization.ranks.push_back(input ? input.rank() : kNotFed);
      if (input) fed.push_back(input);
    }
    StepObserver observer;
    if (steps != nullptr) {
      observer = [steps](const Plan& plan, const Step& step, const BoundStep& bound, double time) {
        steps->emplace_back(describe_step(plan, step, &bound)).milliseconds = time;
      };
    }

    const TenonSettings snapshot = settings();
    // A workspace is not reused after a failure, which may have left its queue in any state.
    std::unique_ptr<Workspace> workspace = workspaces_.take();
    std::shared_ptr<const Program> program =
        general_ && specialization.ranks == general_ranks_ ? general_ : specialised(specialization);
    while (true) {
      auto result = program->run(fed, snapshot, *workspace, observer);
      Miss* miss = std::get_if<Miss>(&result);
      if (miss == nullptr) {
        workspaces_.give_back(std::move(workspace));
        return std::get<0>(std::move(result));
      }
      const Specialization tried = specialization;
      specialization.fixed.merge(miss->symbols);
      if (miss->names_clash) specialization.trust_names = false;
      if (!(tried < specialization) && !(specialization < tried)) {
        fail(StatusCode::kInternal, "specialising the model made no progress");
      }
      program = specialised(specialization);
    }
  }

 private:
  TenonSettings settings() const {
    return {.struct_size = sizeof(TenonSettings),
            .threads = options_.threads.value_or(config::intra_op_threads())};
  }

  std::shared_ptr<const Program> specialised(const Specialization& specialization) {
    if (std::shared_ptr<const Program> program = programs_.find(specialization)) return program;
    const std::shared_ptr<const Program> program = compile(specialization);
    return programs_.insert(specialization, program, program->byte_size());
  }

  std::shared_ptr<const Program> compile(const Specialization& specialization) {
    Graph graph({.fixed = specialization.fixed,
                 .evaluate = [this](Value value) { return evaluate_constant(value, placer_); },
                 .can_retrace = true});
    try {
      trace(graph, specialization);
    } catch (const TraceNeedsValues&) {
      // The graph now has a guard that never holds, so running it only finds the values.
    }
    auto program =
        std::make_shared<Program>(graph, placer_, options_.optimize, constants_, settings());
    apply_fallback_policy(program->plan());
    return program;
  }

  void trace(Graph& graph, const Specialization& specialization) const {
    try {
      const Values inputs = add_inputs(graph, specialization);
      for (const Value output : source_->trace(graph, inputs)) graph.add_output(output);
    } catch (const Error& error) {
      // The fault may lie in a guess, so it is believed only from a trace that has made none.
      Shape guessed;
      for (const Guard& guard : graph.guards()) guessed.push_back(guard.dim);
      if (error.code() == StatusCode::kInvalidArgument) graph.prefer_fixed(guessed);
      throw;
    }
  }

  Values add_inputs(Graph& graph, const Specialization& specialization) const {
    Values inputs(signature_.inputs.size());
    std::set<std::string> names_used;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (specialization.ranks[i] == kNotFed) continue;
      const TensorSpec& spec = signature_.inputs[i];
      Shape shape;
      for (const Extent& extent :
           spec.shape.value_or(std::vector<Extent>(specialization.ranks[i]))) {
        const bool named = !extent.name.empty() &&
                           (names_used.insert(extent.name).second || specialization.trust_names);
        const std::string symbol =
            named ? extent.name : cat(spec.name, ".shape[", shape.size(), "]");
        shape.push_back(extent.size >= 0 ? extent.size
                                         : Dim::symbol(symbol).substitute(specialization.fixed));
      }
      inputs[i] = graph.add_input(spec.name, {spec.dtype, shape});
    }
    Shape constant_dims;
    for (const std::string& name : options_.const_inputs) {
      Value& input = inputs[input_position(signature_, name)];
      if (!input) continue;
      constant_dims = concatenated(std::move(constant_dims), input.shape());
      input = emit("GuaranteeConst", {input});
    }
    graph.fixed(constant_dims);
    return inputs;
  }

  void apply_fallback_policy(const Plan& plan) {
    if (fallback_ == Fallback::kAllow) return;
    std::vector<std::string> news;
    {
      const std::lock_guard lock(warned_mutex_);
      for (const auto& [op, reason] : fallbacks(plan)) {
        if (fallback_ == Fallback::kError || warned_.insert(op).second) news.push_back(reason);
      }
    }
    if (news.empty()) return;
    const std::string problem = cat(device().name(), " cannot run ", join(news));
    if (fallback_ == Fallback::kError)
      unimplemented(problem, ", and the fallback policy is 'error'");
    log(LogLevel::kWarning, cat(problem, "; the host runs these instead"));
  }

  std::shared_ptr<const Source> source_;
  ModelOptions options_;
  Signature signature_;
  Fallback fallback_;
  Placer placer_;
  ConstantCache constants_;
  // The program for the declared inputs, with nothing fixed; null if a rank is open.
  Ints general_ranks_;
  std::shared_ptr<const Program> general_;
  LruCache<Specialization, const Program> programs_;
  WorkspacePool workspaces_;
  std::mutex warned_mutex_;
  std::set<std::string> warned_;
};

StatusOr<Model> Model::create(std::shared_ptr<const Source> source, ModelOptions options) {
  return catching(
      [&] { return Model(std::make_shared<Impl>(std::move(source), std::move(options))); });
}

const Signature& Model::signature() const { return impl_->signature(); }

const std::string& Model::device() const { return impl_->device().name(); }

StatusOr<NamedTensors> Model::run(const NamedTensors& inputs) const {
  return catching([&] {
    std::vector<Tensor> results = impl_->run(in_order(signature(), inputs), nullptr);
    NamedTensors named;
    for (size_t i = 0; i < results.size(); ++i) named[outputs()[i].name] = std::move(results[i]);
    return named;
  });
}

StatusOr<std::vector<Tensor>> Model::run_in_order(std::span<const Tensor> inputs) const {
  return catching([&] { return impl_->run(inputs, nullptr); });
}

StatusOr<std::vector<StepInfo>> Model::explain() const {
  return catching([&] {
    const Plan& plan = impl_->general_plan();
    std::vector<StepInfo> steps;
    steps.reserve(plan.steps.size());
    for (const Step& step : plan.steps) steps.push_back(describe_step(plan, step, nullptr));
    return steps;
  });
}

StatusOr<std::string> Model::graph_text() const {
  return catching([&] { return to_text(*impl_->general_plan().graph, true); });
}

StatusOr<std::vector<StepInfo>> Model::profile(const NamedTensors& inputs) const {
  return catching([&] {
    std::vector<StepInfo> steps;
    impl_->run(in_order(signature(), inputs), &steps);
    return steps;
  });
}

}  // namespace tenon
