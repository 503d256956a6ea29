#include "tenon/variable.h"

#include "core/devices/registry.h"
#include "core/eager/trace.h"
#include "core/eager/variable_state.h"
#include "core/error.h"
#include "core/fork_guard.h"
#include "core/ops/checks.h"
#include "core/ops/ops.h"
#include "core/tensor_parts.h"
#include "tenon/ops.h"

namespace tenon {
namespace {

// The params are the variable's shape, which the value must have in every call.
Value expect_variable_shape(const RuleCall& call) {
  expect_shape(call.in[0], "a value", to_shape(call.params));
  return reshape(call.in[0], to_shape(call.params));
}

template <typename Update>
Status atomically(VariableState& state, const Update& update) {
  return catching([&] {
    const ForkGuard guard;
    const std::lock_guard lock(state.update_mutex());
    check(update());
  });
}

}  // namespace

VariableState::VariableState(std::string name, const Tensor& value, const Device& home)
    : name_(std::move(name)), dtype_(value.dtype()), shape_(value.shape()), home_(home) {
  set_value(copy_to(value, &home));
}

void VariableState::set_value(const Tensor& value) {
  storage_of(value).is_read_only = true;
  Tensor old = value;  // freed after the lock is released
  const std::lock_guard lock(value_mutex_);
  std::swap(value_, old);
}

Tensor VariableState::value() const {
  const std::lock_guard lock(value_mutex_);
  return value_;
}

std::string VariableState::to_string() const {
  return cat("<variable '", name_, "': ", type_string(value()), ">");
}

StatusOr<Variable> Variable::create(const TensorLike& initial_value, std::string name) {
  return catching([&] {
    const Tensor value = unwrap(initial_value.to_tensor());
    if (value.is_symbolic()) {
      invalid("a variable's initial value cannot depend on a function's arguments or variables");
    }
    if (value.dtype() == DType::resource) invalid("a variable cannot hold a resource");
    const auto state = std::make_shared<VariableState>(std::move(name), value, current_device());
    if (Trace* trace = Trace::current()) trace->note_creation(state);
    return Variable(state);
  });
}

StatusOr<Variable> Variable::from_handle(const Tensor& handle) {
  return catching([&] {
    expect_values(handle);
    const bool is_handle = handle.dtype() == DType::resource && handle.size() == 1;
    auto state =
        is_handle ? std::dynamic_pointer_cast<VariableState>(handle.objects()[0]) : nullptr;
    if (!state) invalid("expected the handle of a variable, got ", type_string(handle));
    return Variable(std::move(state));
  });
}

DType Variable::dtype() const { return state_->dtype(); }

const Ints& Variable::shape() const { return state_->shape(); }

const std::string& Variable::name() const { return state_->name(); }

Tensor Variable::handle() const {
  return unwrap(Tensor::from_objects(DType::resource, {}, {state_}));
}

Tensor Variable::read_value() const {
  Trace* const trace = Trace::current();
  return trace != nullptr ? trace->read(state_) : state_->value();
}

Status Variable::assign(const TensorLike& value) const {
  return catching([&] {
    const ForkGuard guard;
    const Tensor tensor = unwrap(value.to_tensor(dtype()));
    const auto differs = [](int64_t given, int64_t own) { return given >= 0 && given != own; };
    if (!tensor || tensor.dtype() != dtype() ||
        !std::ranges::equal(layout_of(tensor).shape, shape(), std::not_fn(differs))) {
      invalid("cannot assign ", type_string(tensor), " to the variable '", name(), "', which is ",
              type_string(state_->value()));
    }
    if (Trace* trace = Trace::current()) {
      const OpRule rule{"AssignVariable", expect_variable_shape, true};
      return trace->assign(state_, trace->record(rule, {&tensor, 1}, shape(), name()));
    }
    const Tensor own = copy_to(tensor, &state_->home());
    const std::lock_guard lock(state_->update_mutex());
    state_->set_value(own);
  });
}

Status Variable::assign_add(const TensorLike& delta) const {
  return atomically(*state_, [&] { return assign(add(*this, delta)); });
}

Status Variable::assign_sub(const TensorLike& delta) const {
  return atomically(*state_, [&] { return assign(subtract(*this, delta)); });
}

}  // namespace tenon
