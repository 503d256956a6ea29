#include "core/runtime/loans.h"

#include <algorithm>

#include "core/runtime/executor.h"

namespace tenon {

void Loans::decide(const Plan& plan, const Request& request) {
  ports_.assign(plan.ports.size(), {});
  for (size_t i = 0; i < ports_.size(); ++i) {
    const Port& port = plan.ports[i];
    const Buffer& end = plan.buffers[port.host_buffer];
    const bool is_input = end.kind == Buffer::kInput;
    const std::span<const Tensor> tensors = is_input ? request.inputs : request.targets;
    Loan& loan = ports_[i];
    if (end.index < std::ssize(tensors) && tensors[end.index]) {
      loan.memory = device_memory(tensors[end.index]);
      loan.is_lent = loan.memory.device == plan.device;
    } else {
      loan.is_lent = request.keeps_outputs;
    }
    loan.is_lent &= is_input || port.is_only_use;
  }
  const auto is_shared = [](const Loan& loan) { return loan.is_lent && loan.memory.is_shared; };
  if (std::ranges::any_of(ports_, is_shared)) plan.device->wait_for_all();
}

void Loans::append_to_key(Ints& key) const {
  for (const Loan& loan : ports_) key.push_back(loan.is_lent ? 1 : 0);
}

bool Loans::skips(const Plan& plan, int step) const {
  if (ports_.empty() || plan.steps[step].kind != Step::kCopy) return false;
  const Port* port = port_of(plan, plan.steps[step].outputs[0]);
  return port != nullptr && port->step == step;
}

}  // namespace tenon
