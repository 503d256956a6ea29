#include "frontends/tensorflow/scope.h"

#include <algorithm>

namespace tenon::tensorflow {
namespace {

bool is_switch(const std::string& op) { return op == "Switch" || op == "RefSwitch"; }
bool is_merge(const std::string& op) { return op == "Merge" || op == "RefMerge"; }

// In TensorFlow the result of an Identity shares the variable's memory, so whatever reads it later
// sees the assignments in between.
bool takes_ref(const std::string& op, size_t index) {
  return is_while(op) || (index == 0 && (is_assignment(op) || is_identity(op) ||
                                         op == "RefSwitch" || op == "IsVariableInitialized"));
}

// The results of a routine's steps so far. What follows the side of a Switch that is not taken is
// dead: it is not run, and has no values, up to a Merge.
class StepValues {
 public:
  StepValues(const Routine& routine, const Values& arguments)
      : routine_(routine), arguments_(arguments) {}

  void add(std::optional<Values> values) { steps_.push_back(std::move(values)); }

  bool is_dead(Endpoint end) const {
    if (end.step == Endpoint::kArgument) return false;
    const std::optional<Values>& values = steps_[end.step];
    return !values ||
           (is_switch(routine_.steps[end.step].def.op) && end.index < 2 && !(*values)[end.index]);
  }

  bool is_dead(const Step& step) const {
    const auto dead = [&](Endpoint end) { return is_dead(end); };
    if (is_merge(step.def.op)) return std::ranges::all_of(step.inputs, dead);
    return std::ranges::any_of(step.inputs, dead) ||
           std::ranges::any_of(step.control_inputs, [&](int input) { return !steps_[input]; });
  }

  // Absent if it is dead, or an argument that is not fed.
  Value at(Endpoint end) const {
    if (end.step == Endpoint::kArgument) return arguments_[end.index];
    if (is_dead(end)) return {};
    const Values& values = *steps_[end.step];
    if (end.index < std::ssize(values) && values[end.index]) return values[end.index];
    const Step& step = routine_.steps[end.step];
    if (end.index >= std::max(std::ssize(values), std::ssize(step.rule->outputs)))
      fail(StatusCode::kOutOfRange, describe(step.def), " has no output ", end.index);
    unimplemented(describe(step.def), ": output ", end.index, " is not supported");
  }

 private:
  const Routine& routine_;
  const Values& arguments_;
  std::vector<std::optional<Values>> steps_;
};

}  // namespace

std::shared_ptr<Resource> resource_in(Value value) {
  if (!value.is("Constant") || value.dtype() != DType::resource || value.rank() != 0)
    return nullptr;
  return std::dynamic_pointer_cast<Resource>(value.node().attr<Tensor>("value").objects()[0]);
}

Values Scope::run(const Routine& routine, const Values& arguments) {
  if (arguments.size() != routine.num_arguments) {
    invalid("the function '", routine.name, "' takes ", routine.num_arguments, " arguments, not ",
            arguments.size());
  }
  const Sources sources = graph_.sources();
  StepValues known(routine, arguments);
  for (const Step& step : routine.steps) {
    if (known.is_dead(step)) {
      known.add(std::nullopt);
      continue;
    }
    Values inputs;
    for (const Endpoint input : step.inputs) inputs.push_back(known.at(input));
    known.add(apply(step, std::move(inputs)));
  }
  Values results;
  for (const Endpoint result : routine.results) {
    if (known.is_dead(result))
      invalid(describe(routine.steps[result.step].def), " is on a branch that is not taken");
    results.push_back(known.at(result));
  }
  graph_.set_sources(sources);
  return results;
}

Values Scope::apply(const Step& step, Values inputs) {
  const auto import = [&] {
    if (step.rule == nullptr) unimplemented("the op is not supported");
    graph_.set_sources({step.def.name});
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!takes_ref(step.def.op, i)) inputs[i] = dereferenced(inputs[i]);
    }
    TfNode node(step, *this, std::move(inputs));
    Values results = step.rule->apply(node).values;
    node.refuse_unread(results);
    return results;
  };
  return with_context([&] { return describe(step.def); }, import);
}

Value* Scope::state_of(const Variable& variable) {
  const auto found = context_->positions.find(&variable);
  return found != context_->positions.end() ? &state_[found->second] : nullptr;
}

Value Scope::find(const Variable& variable) {
  const auto constant = context_->constants.find(&variable);
  if (constant != context_->constants.end())
    return constant->second ? graph_.add_constant(constant->second) : Value();
  const Value* value = state_of(variable);
  return value != nullptr ? *value : Value();
}

Value Scope::read(const Variable& variable) {
  const Value value = find(variable);
  if (!value)
    fail(StatusCode::kFailedPrecondition, "the ", variable.to_string(), " is not initialised");
  return value;
}

void Scope::assign(const Variable& variable, Value value) {
  const TensorSpec& spec = variable.spec;
  const auto allows = [&](const Extent& extent, const Dim& dim) {
    return extent.size < 0 || graph_.assume_equal(dim, extent.size);
  };
  if (value.dtype() != spec.dtype ||
      (spec.shape && !std::ranges::equal(*spec.shape, value.shape(), allows))) {
    invalid("cannot assign ", to_string(value.type()), " to the ", variable.to_string(),
            " of type ", type_string(spec));
  }
  Value* const place = state_of(variable);
  if (place == nullptr) unimplemented("the ", variable.to_string(), " cannot be assigned here");
  *place = value;
}

Value Scope::dereferenced(Value value) {
  const auto variable = std::dynamic_pointer_cast<Variable>(resource_in(value));
  return variable && variable->is_ref ? read(*variable) : value;
}

bool Scope::decide(Value predicate, const std::string& key) {
  if (predicate.type() != TensorType{DType::bool_, {}})
    invalid("expected bool[] for the predicate, got ", to_string(predicate.type()));
  if (!decisions_.contains(predicate.id())) {
    const Dim truth = graph_.read_sizes(cast(predicate, DType::int64), key)[0];
    decisions_[predicate.id()] = graph_.choose(truth, 0) != 0;
  }
  return decisions_.at(predicate.id());
}

}  // namespace tenon::tensorflow
