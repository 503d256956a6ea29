#include "core/runtime/runner.h"

#include <algorithm>

#include "core/devices/registry.h"
#include "core/error.h"
#include "core/fork_guard.h"
#include "core/ops/ops.h"
#include "core/runtime/inputs.h"
#include "core/runtime/step_info.h"

namespace tenon {
namespace {

constexpr int64_t kNotFed = -1;

int64_t rank_of(const Tensor& input) { return input ? input.rank() : kNotFed; }

Ints shapes_key(std::span<const Tensor> inputs) {
  Ints key;
  for (const Tensor& input : inputs) {
    key.push_back(rank_of(input));
    key.insert(key.end(), input.shape().begin(), input.shape().end());
  }
  return key;
}

std::string symbol_for(const TensorSpec& input, size_t axis) {
  return cat(input.name, ".shape[", axis, "]");
}

// The sizes of `inputs`, under the symbols that they have unless the signature names them.
SymbolValues unnamed_dims(const Signature& signature, std::span<const Tensor> inputs) {
  SymbolValues dims;
  for (size_t i = 0; i < inputs.size(); ++i) {
    for (size_t axis = 0; axis < inputs[i].shape().size(); ++axis)
      dims.emplace(symbol_for(signature.inputs[i], axis), inputs[i].shape()[axis]);
  }
  return dims;
}

StepObserver make_observer(const Settings& settings, std::vector<StepInfo>* steps) {
  if (steps == nullptr && !settings.log_placement) return nullptr;
  return [&settings, steps](const Plan& plan, const Step& step, const BoundStep& bound, double ms) {
    StepInfo info = describe_step(plan, step, settings, &bound);
    info.milliseconds = ms;
    if (settings.log_placement) log(LogLevel::kInfo, placement_message(info));
    if (steps != nullptr) steps->push_back(std::move(info));
  };
}

}  // namespace

Runner::Runner(std::shared_ptr<const Source> source, ModelOptions options,
               std::shared_ptr<WorkspacePool> workspaces, std::span<const Tensor> examples)
    : source_(std::move(source)),
      options_(std::move(options)),
      signature_(source_->signature()),
      fallback_(options_.fallback.value_or(config::fallback())),
      placer_(Registry::global().chain(workspaces->device()), options_.jit_compile,
              options_.precision),
      workspaces_(std::move(workspaces)) {
  source_->check_supported();
  if (options_.threads.value_or(0) < 0) invalid("the number of threads must not be negative");
  fix_dims(signature_, options_.dims);
  for (const auto& [name, shape] : options_.shapes) fix_shape(signature_, name, shape);
  for (const std::string& name : options_.const_inputs) input_position(signature_, name);

  for (const TensorSpec& spec : signature_.inputs) {
    if (!spec.shape && !spec.has_default) return;  // only a run can show the rank
    general_ranks_.push_back(spec.has_default ? kNotFed : std::ssize(*spec.shape));
  }
  const std::unique_ptr<Graph> graph = trace({general_ranks_});
  fixed_by_examples_ = degenerate_symbols(graph->guards(), unnamed_dims(signature_, examples));
  if (!fixed_by_examples_.empty()) {
    byte_size_ = program_for(first_guess(examples))->byte_size();
    return;
  }
  general_ = compile(*graph);
  byte_size_ = general_->byte_size();
  // Declared output shapes are often stale.
  const Values& outputs = general_->plan().graph->outputs();
  for (size_t i = 0; i < outputs.size(); ++i) {
    signature_.outputs[i].dtype = outputs[i].dtype();
    signature_.outputs[i].shape = to_extents(outputs[i].shape());
  }
}

const Plan& Runner::general_plan() const {
  if (!general_ || general_->plan().graph->outputs().size() != signature_.outputs.size()) {
    fail(StatusCode::kFailedPrecondition,
         "the steps of this model depend on its inputs, so give some");
  }
  return general_->plan();
}

std::vector<Tensor> Runner::run(std::span<const Tensor> inputs, const RunOptions& how) {
  const ForkGuard guard;
  check_inputs(signature_, inputs);
  if (!how.targets.empty()) check_targets(signature_, how.targets);
  std::vector<Tensor> fed;
  const bool all_fed = std::ranges::all_of(inputs, &Tensor::operator bool);
  if (!all_fed) std::ranges::copy_if(inputs, std::back_inserter(fed), &Tensor::operator bool);
  const Settings settings = Settings::now(options_);
  const Request request{all_fed ? inputs : fed,
                        how.targets,
                        signature_,
                        settings,
                        how.observer ? how.observer : make_observer(settings, how.steps),
                        how.keeps_outputs};

  // A workspace is not reused after a failure, which may have left its queue in any state.
  std::unique_ptr<Workspace> workspace = workspaces_->take();
  Outcome outcome = Miss();
  if (general_ && !general_has_missed_ && std::ranges::equal(inputs, general_ranks_, {}, rank_of)) {
    outcome = general_->run(request, *workspace);
  }
  if (std::holds_alternative<Miss>(outcome)) outcome = run_specialised(inputs, request, *workspace);
  workspaces_->give_back(std::move(workspace));
  return std::get<0>(std::move(outcome));
}

// Each miss fixes at least one more symbol, so the loop ends.
std::vector<Tensor> Runner::run_specialised(std::span<const Tensor> inputs, const Request& request,
                                            Workspace& workspace) {
  general_has_missed_ = true;
  const Ints key = shapes_key(inputs);
  const std::shared_ptr<const Shortcut> shortcut = shortcuts_.find(key);
  Specialization specialization;
  std::shared_ptr<const Program> program = shortcut ? shortcut->program.lock() : nullptr;
  if (!program && shortcut) {
    program = program_for(shortcut->specialization);
  } else if (!program) {
    specialization = first_guess(inputs);
    program = program_for(specialization);
  }
  bool rests_on_shapes = !shortcut;
  while (true) {
    Outcome outcome = program->run(request, workspace);
    Miss* miss = std::get_if<Miss>(&outcome);
    if (rests_on_shapes && (miss == nullptr || miss->rests_on_data)) {
      rests_on_shapes = false;
      shortcuts_.insert(key, std::make_shared<Shortcut>(Shortcut{specialization, program}),
                        (key.size() + specialization.fixed.size()) * 64);
    }
    if (miss == nullptr) return std::get<0>(std::move(outcome));
    if (specialization.ranks.size() != inputs.size()) specialization = shortcut->specialization;
    const Specialization tried = specialization;
    specialization.fixed.merge(miss->symbols);
    if (miss->names_clash) specialization.trust_names = false;
    if (!(tried < specialization) && !(specialization < tried)) {
      fail(StatusCode::kInternal, "specialising the model made no progress");
    }
    program = program_for(specialization);
  }
}

void Runner::release_memory() {
  workspaces_->clear();
  caches_.release_memory();
  if (general_) general_->forget_bindings();
  for (const auto& program : programs_.items()) program->forget_bindings();
}

std::shared_ptr<const Program> Runner::program_for(const Specialization& specialization) {
  if (general_ && specialization.ranks == general_ranks_ && specialization.trust_names &&
      specialization.fixed.empty()) {
    return general_;
  }
  if (std::shared_ptr<const Program> program = programs_.find(specialization)) return program;
  const std::shared_ptr<const Program> program = compile(*trace(specialization));
  return programs_.insert(specialization, program, program->byte_size());
}

Runner::Specialization Runner::first_guess(std::span<const Tensor> inputs) const {
  Specialization guess;
  std::ranges::transform(inputs, std::back_inserter(guess.ranks), rank_of);
  if (std::ranges::includes(unnamed_dims(signature_, inputs), fixed_by_examples_))
    guess.fixed = fixed_by_examples_;
  return guess;
}

std::shared_ptr<const Program> Runner::compile(const Graph& graph) {
  auto program = std::make_shared<Program>(graph, placer_, options_.optimize, caches_,
                                           Settings::now(options_), Debugger::from_environment());
  apply_fallback_policy(program->plan());
  return program;
}

std::unique_ptr<Graph> Runner::trace(const Specialization& specialization) const {
  auto graph = std::make_unique<Graph>(
      TraceContext{.fixed = specialization.fixed,
                   .evaluate = [this](Value value) { return evaluate_constant(value, placer_); },
                   .can_retrace = true,
                   .static_shapes = device().has("static_shapes")});
  try {
    add_nodes(*graph, specialization);
  } catch (const TraceNeedsValues&) {
    // The graph now has a guard that never holds, so running it only finds the values.
  }
  return graph;
}

void Runner::add_nodes(Graph& graph, const Specialization& specialization) const {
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

Values Runner::add_inputs(Graph& graph, const Specialization& specialization) const {
  Values inputs(signature_.inputs.size());
  std::set<std::string> names_used;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (specialization.ranks[i] == kNotFed) continue;
    const TensorSpec& spec = signature_.inputs[i];
    Shape shape;
    for (const Extent& extent : spec.shape.value_or(std::vector<Extent>(specialization.ranks[i]))) {
      const bool named = !extent.name.empty() &&
                         (names_used.insert(extent.name).second || specialization.trust_names);
      const std::string symbol = named ? extent.name : symbol_for(spec, shape.size());
      shape.push_back(extent.size >= 0 ? extent.size
                                       : Dim::symbol(symbol).substitute(specialization.fixed));
    }
    inputs[i] = graph.add_input(spec.name, {spec.dtype, shape});
  }
  Shape needed_dims;
  for (const Value input : graph.context().static_shapes ? inputs : Values()) {
    if (input) needed_dims = concatenated(std::move(needed_dims), input.shape());
  }
  for (const std::string& name : options_.const_inputs) {
    Value& input = inputs[input_position(signature_, name)];
    if (!input) continue;
    needed_dims = concatenated(std::move(needed_dims), input.shape());
    graph.set_sources({name});
    input = emit("GuaranteeConst", {input});
  }
  graph.set_sources({});
  graph.fixed(needed_dims);
  return inputs;
}

void Runner::apply_fallback_policy(const Plan& plan) {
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
  if (fallback_ == Fallback::kError) unimplemented(problem, ", and the fallback policy is 'error'");
  log(LogLevel::kWarning, cat(problem, "; the host runs these instead"));
}

}  // namespace tenon
