#include "core/runtime/runner.h"

#include <algorithm>

#include "core/devices/registry.h"
#include "core/error.h"
#include "core/fork_guard.h"
#include "core/ops/ops.h"
#include "core/runtime/call.h"
#include "core/runtime/inputs.h"
#include "core/runtime/profile.h"
#include "core/runtime/stateful_source.h"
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

// Dimensions that are fixed at load, and guarantees, are those of the model's own inputs.
ModelOptions for_subgraph(ModelOptions options) {
  options.const_inputs.clear();
  options.shapes.clear();
  options.dims.clear();
  return options;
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
      thread_use_(placer_.chain(), options_.spin),
      root_(*this),
      caches_(std::make_shared<SharedCaches>()),
      workspaces_(std::move(workspaces)) {
  source_->check_supported();
  if (options_.threads.value_or(0) < 0) invalid("the number of threads must not be negative");
  fix_dims(signature_, options_.dims);
  for (const auto& [name, shape] : options_.shapes) fix_shape(signature_, name, shape);
  for (const std::string& name : options_.const_inputs) input_position(signature_, name);
  stateful_ = with_state(*source_);
  if (stateful_ != nullptr) {
    without_state_ = signature_;
    std::ranges::copy(stateful_->state().inputs, std::back_inserter(signature_.inputs));
    std::ranges::copy(stateful_->state().outputs, std::back_inserter(signature_.outputs));
  }
  compile_general(examples);
  std::copy_n(signature_.outputs.begin(), without_state_.outputs.size(),
              without_state_.outputs.begin());
}

Runner::Runner(std::shared_ptr<const Source> source, Runner& outer)
    : source_(std::move(source)),
      options_(for_subgraph(outer.options_)),
      signature_(source_->signature()),
      fallback_(outer.fallback_),
      placer_(outer.placer_),
      thread_use_({}, std::nullopt),
      root_(outer.root_),
      caches_(outer.caches_),
      workspaces_(outer.workspaces_) {
  compile_general({});
}

void Runner::compile_general(std::span<const Tensor> examples) {
  for (const TensorSpec& spec : signature_.inputs) {
    if (spec.has_default && !spec.is_optional) {
      general_ranks_.push_back(kNotFed);
    } else if (spec.is_sequence || spec.shape) {
      general_ranks_.push_back(spec.is_sequence ? 0 : std::ssize(*spec.shape));
    } else {
      return;  // only a run can show the rank
    }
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
    TensorSpec& spec = signature_.outputs[i];
    if (outputs[i].dtype() == DType::variant && (spec.is_sequence || spec.is_optional)) continue;
    spec.is_sequence = false;
    spec.dtype = outputs[i].dtype();
    spec.shape = to_extents(outputs[i].shape());
  }
}

bool Runner::has_general_plan() const {
  return general_ && general_->plan().graph->outputs().size() == signature_.outputs.size();
}

void Runner::explain(std::vector<StepInfo>& steps) const {
  const Plan& plan = general_plan();
  const Settings settings = Settings::now(options_);
  StepEdges edges;
  for (const Step& step : plan.steps) {
    steps.push_back(describe_step(plan, step, settings, nullptr));
    steps.back().reads = edges.add(plan, step, static_cast<int>(steps.size()) - 1);
    if (step.call) step.call->explain(steps);
  }
}

const Plan& Runner::general_plan() const {
  if (!has_general_plan()) {
    fail(StatusCode::kFailedPrecondition,
         "the steps of this model depend on its inputs, so give some");
  }
  return general_->plan();
}

std::vector<Tensor> Runner::run(std::span<const Tensor> inputs, const RunOptions& how) {
  const ForkGuard guard;
  check_inputs(signature(), inputs);
  if (!how.targets.empty()) check_targets(signature(), how.targets);
  return stateful_ != nullptr ? run_with_state(inputs, how) : run_checked(inputs, how);
}

std::vector<Tensor> Runner::run_with_state(std::span<const Tensor> inputs, const RunOptions& how) {
  std::vector<Tensor> targets(how.targets.begin(), how.targets.end());
  if (!targets.empty()) targets.resize(signature_.outputs.size());
  RunOptions with_targets = how;
  with_targets.targets = targets;
  std::vector<Tensor> outputs;
  stateful_->update([&](std::vector<Tensor> all) {
    all.insert(all.begin(), inputs.begin(), inputs.end());
    all = run_checked(all, with_targets);
    const auto assigned = all.begin() + std::ssize(without_state_.outputs);
    outputs.assign(all.begin(), assigned);
    return std::vector<Tensor>(assigned, all.end());
  });
  return outputs;
}

std::vector<Tensor> Runner::run_checked(std::span<const Tensor> inputs, const RunOptions& how) {
  std::vector<Tensor> fed;
  const bool all_fed = std::ranges::all_of(inputs, &Tensor::operator bool);
  if (!all_fed) std::ranges::copy_if(inputs, std::back_inserter(fed), &Tensor::operator bool);
  Settings settings = Settings::now(options_);
  const ThreadShare share(thread_use_, inputs, settings);
  std::optional<Profile> profile;
  if (how.steps != nullptr || settings.log_placement) profile.emplace(settings);
  const Request request{all_fed ? inputs : fed,
                        how.targets,
                        signature_,
                        settings,
                        how.observer,
                        how.keeps_outputs,
                        profile ? &*profile : nullptr};
  const DrawScope draws(runs_);
  std::vector<Tensor> outputs = dispatch(inputs, request);
  if (how.steps != nullptr) profile->append_to(*how.steps);
  return outputs;
}

std::vector<Tensor> Runner::run_within(std::span<const Tensor> inputs, const Settings& settings,
                                       Profile* profile, Sequel* sequel) {
  return dispatch(inputs, {inputs, {}, signature_, settings, nullptr, true, profile, sequel});
}

std::vector<Tensor> Runner::dispatch(std::span<const Tensor> inputs, const Request& request) {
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

// Each miss fixes at least one more symbol, or corrects a choice, so the loop ends.
std::vector<Tensor> Runner::run_specialised(std::span<const Tensor> inputs, const Request& request,
                                            Workspace& workspace) {
  general_has_missed_ = true;
  const Ints key = shapes_key(inputs);
  const std::shared_ptr<const Shortcut> shortcut = shortcuts_.find(key);
  std::shared_ptr<const Program> program = shortcut ? shortcut->program.lock() : nullptr;
  Outcome outcome = Miss();
  if (program) outcome = program->run(request, workspace);
  if (outcome.index() == 0) return std::get<0>(std::move(outcome));

  // Where the next run with these shapes will start. It has nothing fixed that rests on data.
  Shortcut start{shortcut ? shortcut->specialization : first_guess(inputs), program};
  Specialization current = start.specialization;
  bool is_new = !program;
  bool rests_on_data = false;
  while (const Miss* miss = std::get_if<Miss>(&outcome)) {
    if (program) {
      rests_on_data |= miss->rests_on_data && !miss->symbols.empty();
      if (!current.learn(*miss))
        fail(StatusCode::kInternal, "specialising the model made no progress");
      is_new |= start.specialization.learn(rests_on_data ? Miss{.choices = miss->choices} : *miss);
      if (!miss->choices.empty()) start.program.reset();
    }
    program = program_for(current);
    if (!rests_on_data) start.program = program;
    outcome = program->run(request, workspace);
  }
  if (is_new) {
    const size_t entries = key.size() + start.specialization.fixed.size() + current.choices.size();
    shortcuts_.erase(key);
    shortcuts_.insert(key, std::make_shared<Shortcut>(std::move(start)), entries * 64);
    const std::lock_guard lock(mutex_);
    last_choices_ = std::move(current.choices);
  }
  return std::get<0>(std::move(outcome));
}

bool Runner::Specialization::learn(const Miss& miss) {
  const Specialization before = *this;
  fixed.insert(miss.symbols.begin(), miss.symbols.end());
  for (const auto& [name, value] : miss.choices) choices[name] = value;
  if (miss.names_clash) trust_names = false;
  return before < *this || *this < before;
}

void Runner::release_memory() {
  workspaces_->clear();
  caches_->release_memory();
  forget_bindings();
}

bool Runner::forget_programs() {
  const bool had_any = !programs_.items().empty() || !caches_->instances.items().empty();
  programs_.clear();
  caches_->instances.clear();
  if (had_any) release_memory();
  return had_any;
}

void Runner::forget_bindings() {
  if (general_) general_->forget_bindings();
  for (const auto& program : programs_.items()) program->forget_bindings();
}

std::shared_ptr<const Program> Runner::program_for(const Specialization& specialization) {
  if (general_ && specialization.ranks == general_ranks_ && specialization.trust_names &&
      specialization.fixed.empty() && specialization.choices.empty()) {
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
  const std::lock_guard lock(mutex_);
  guess.choices = last_choices_;
  return guess;
}

std::shared_ptr<const Program> Runner::compile(const Graph& graph) {
  Settings settings = Settings::now(options_);
  // Inside a run this is no second one, so it takes no share; it only keeps to the cap.
  if (const int cap = config::max_threads(); cap > 0)
    settings.threads = settings.threads > 0 ? std::min(settings.threads, cap) : cap;
  auto program = std::make_shared<Program>(graph, placer_, options_.optimize, *caches_, settings,
                                           Debugger::from_environment(), this);
  apply_fallback_policy(program->plan());
  return program;
}

std::unique_ptr<Graph> Runner::trace(const Specialization& specialization) const {
  auto graph = std::make_unique<Graph>(
      TraceContext{.fixed = specialization.fixed,
                   .evaluate = [this](Value value) { return evaluate_constant(value, placer_); },
                   .can_retrace = true,
                   .static_shapes = device().has("static_shapes"),
                   .choices = specialization.choices});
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
    for (const Guard& guard : graph.guards())
      guessed.push_back(guard.dim.substitute(specialization.fixed));
    if (error.code() == StatusCode::kInvalidArgument) graph.prefer_fixed(guessed);
    throw;
  }
}

Values Runner::add_inputs(Graph& graph, const Specialization& specialization) const {
  Values inputs(signature_.inputs.size());
  std::set<std::string> names_used;
  std::map<std::string, Dim> symbols;  // copies of one Dim are quicker to compare and evaluate
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (specialization.ranks[i] == kNotFed) continue;
    const TensorSpec& spec = signature_.inputs[i];
    if (spec.is_sequence) {
      inputs[i] = graph.add_input(spec.name, {DType::variant, {}});
      continue;
    }
    Shape shape;
    for (const Extent& extent : spec.shape.value_or(std::vector<Extent>(specialization.ranks[i]))) {
      const bool named = !extent.name.empty() &&
                         (names_used.insert(extent.name).second || specialization.trust_names);
      const std::string symbol = named ? extent.name : symbol_for(spec, shape.size());
      if (extent.size < 0 && !symbols.contains(symbol))
        symbols[symbol] = Dim::symbol(symbol).substitute(specialization.fixed);
      shape.push_back(extent.size >= 0 ? extent.size : symbols[symbol]);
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
    const std::lock_guard lock(root_.mutex_);
    for (const auto& [op, reason] : fallbacks(plan)) {
      if (fallback_ == Fallback::kError || root_.warned_.insert(op).second) news.push_back(reason);
    }
  }
  if (news.empty()) return;
  const std::string problem = cat(device().name(), " cannot run ", join(news));
  if (fallback_ == Fallback::kError) unimplemented(problem, ", and the fallback policy is 'error'");
  log_message(LogLevel::kWarning, cat(problem, "; the host runs these instead"));
}

}  // namespace tenon
