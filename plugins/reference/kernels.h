// The reference device: every primitive as a plain loop. It is the oracle for the other devices,
// so it shares no arithmetic with them, and it prefers being evidently right to being fast.
#pragma once

#include "tenon/plugin/registrar.h"

namespace tenon::reference {

using plugin::Call;
using plugin::Operand;
using plugin::Registrar;

void add_detection_kernels(Registrar& registrar);
void add_signal_kernels(Registrar& registrar);
void add_elementwise_kernels(Registrar& registrar);
void add_matmul_kernels(Registrar& registrar);
void add_movement_kernels(Registrar& registrar);
void add_reduction_kernels(Registrar& registrar);

// Declines a node with an operand that has no arithmetic.
void accept_numbers(const Call& call);

template <plugin::Stage run, plugin::Stage accept = accept_numbers>
void add(Registrar& registrar, const char* op, TenonDType dtype = TENON_DT_INVALID) {
  registrar.add_function<run, accept>(
      {.op = op, .name = "reference", .dtype = dtype, .flags = TENON_KERNEL_EMPTY_INPUTS});
}

}  // namespace tenon::reference
