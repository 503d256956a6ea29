#include "core/eager/trace.h"

#include <algorithm>

#include "core/config.h"
#include "core/devices/registry.h"
#include "core/error.h"
#include "core/tensor_parts.h"

namespace tenon {
namespace {

thread_local Trace* current_trace = nullptr;
thread_local Tape* current_tape = nullptr;

class TapeSymbol final : public Symbol {
 public:
  TapeSymbol(const std::shared_ptr<Tape>& tape, int position, Ints shape)
      : tape_(tape), position_(position), shape_(std::move(shape)) {}

  bool is_current() const { return current_tape != nullptr && tape_.lock().get() == current_tape; }
  int position() const { return position_; }

  void pin(int axis) const override {
    if (is_current() && shape_[axis] >= 0)
      current_tape->pins.insert({position_, axis, shape_[axis]});
  }

 private:
  std::weak_ptr<Tape> tape_;
  int position_;
  Ints shape_;
};

}  // namespace

Trace::Trace() : caller_device_(current_device()), caller_tf32_scopes_(open_tf32_scopes()) {
  current_trace = this;
  current_tape = tape_.get();
}

Trace::~Trace() {
  current_trace = nullptr;
  current_tape = nullptr;
}

Trace* Trace::current() { return current_trace; }

Tensor Trace::add_argument(const Tensor& example) {
  tape_->add_input(cat("argument ", tape_->inputs.size()), example);
  add_input_like(graph_, example);
  return symbolic_result();
}

Tensor Trace::record(const OpRule& rule, std::span<const Tensor> operands, const Ints& params,
                     const std::string& name) {
  std::vector<int> positions;
  for (const Tensor& operand : operands) positions.push_back(position_of(operand));
  if (!rule.is_view) place(rule);
  tape_->add({Tape::Entry::kCall,
              0,
              {},
              rule,
              positions,
              params,
              name.empty() ? cat(rule.name, "_", values_.size()) : name});
  try {
    return symbolic_result();
  } catch (...) {
    tape_->entries.resize(values_.size());  // the body may catch the error and go on
    throw;
  }
}

Tensor Trace::read(const std::shared_ptr<VariableState>& variable) {
  VariableUse& use = use_of(variable);
  if (!use.value) {
    const Tensor example = variable->value();
    tape_->add_input(variable->name(), example, true);
    add_input_like(graph_, example);
    read_.push_back(variable);
    use.value = symbolic_result();
  }
  return use.value;
}

void Trace::assign(const std::shared_ptr<VariableState>& variable, const Tensor& value) {
  VariableUse& use = use_of(variable);
  use.value = value;
  use.is_assigned = true;
}

void Trace::note_creation(const std::shared_ptr<VariableState>& variable) {
  use_of(variable).is_new = true;
}

Recording Trace::finish(std::span<const Tensor> results) {
  for (const Tensor& result : results) tape_->outputs.push_back(position_of(result));
  Variables assigned;
  bool keeps_new_variables = false;
  for (const VariableUse& use : variables_) {
    // One that the body made and dropped starts afresh in each call, as it would without a trace.
    const auto own_references = 1 + std::ranges::count(read_, use.variable);
    if (use.is_new && use.variable.use_count() == own_references) continue;
    keeps_new_variables = keeps_new_variables || use.is_new;
    if (!use.is_assigned) continue;
    tape_->outputs.push_back(position_of(use.value));
    assigned.push_back(use.variable);
  }
  const Placement placement = placement_.value_or(Placement{&caller_device_});
  return {tape_,        read_, assigned, placement.device, placement.tf32, keeps_new_variables,
          must_compile_};
}

int Trace::position_of(const Tensor& tensor) {
  if (tensor.is_symbolic()) {
    const auto& symbol = static_cast<const TapeSymbol&>(*storage_of(tensor).symbol);
    if (symbol.is_current()) return symbol.position();
  }
  expect_values(tensor);
  const std::pair key(tensor.storage_id(),
                      evaluate(concatenated(to_shape(tensor.shape()), to_shape(tensor.strides()))));
  if (const auto known = captures_.find(key); known != captures_.end()) return known->second;
  // Only a variable's value is sure not to be changed later.
  const bool is_immutable = tensor.is_read_only() && !storage_of(tensor).is_borrowed;
  const Tensor kept = is_immutable ? unwrap(tensor.to_host()) : copy_to(tensor, nullptr);
  const int position = tape_->add({.kind = Tape::Entry::kConstant, .constant = kept});
  tape_->replay_next(graph_, graph_.inputs(), values_);
  return captures_[key] = position;
}

// For the entry that was added last.
Tensor Trace::symbolic_result() {
  tape_->replay_next(graph_, graph_.inputs(), values_);
  const Value value = values_.back();
  std::shared_ptr<const TensorLayout> layout;
  if (is_static(value.shape())) {
    layout = make_layout(value.dtype(), evaluate(value.shape()));
  } else {
    TensorLayout open{.dtype = value.dtype(), .size = -1};
    for (const Dim& dim : value.shape()) open.shape.push_back(dim.is_constant() ? dim.value() : -1);
    layout = std::make_shared<TensorLayout>(open);
  }
  auto storage = std::make_shared<TensorStorage>();
  storage->symbol = std::make_shared<TapeSymbol>(tape_, values_.size() - 1, layout->shape);
  return TensorParts::join(std::move(layout), std::move(storage));
}

// A program has one device and one precision, and must not quietly ignore a scope.
void Trace::place(const OpRule& rule) {
  Placement here{&current_device()};
  if (open_tf32_scopes() > caller_tf32_scopes_) {
    here.tf32 = config::tensor_float_32_execution_enabled();
  }
  if (!placement_) placement_ = here;
  if (here.device != placement_->device) {
    unimplemented(rule.name, " is placed on ", here.device->name(),
                  ", and earlier ops of this function on ", placement_->device->name(),
                  "; a function runs on one device, so split it");
  }
  if (here.tf32 != placement_->tf32) {
    unimplemented(rule.name,
                  ": a TF32 scope inside a function must cover all of its ops, so split it");
  }
}

Trace::VariableUse& Trace::use_of(const std::shared_ptr<VariableState>& variable) {
  const auto known = std::ranges::find(variables_, variable, &VariableUse::variable);
  return known != variables_.end() ? *known : variables_.emplace_back(VariableUse{variable});
}

}  // namespace tenon
