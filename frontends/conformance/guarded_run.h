// Runs one kernel on copies of its operands, each between two guard bands. It needs only the
// device's own allocate, copy and wait, so it works in any memory.
#pragma once

#include <optional>
#include <string>

#include "core/devices/device.h"

namespace tenon::conformance {

// Outputs and scratch start with every bit set, which is NaN, and so do the bands around inputs.
// In host memory, operands are aligned to no more than their elements. All the work is done on
// return, and the outputs are where `call` wants them.
//
// Gives what the kernel wrote that it must not, such as "wrote 4 bytes past the end of output 0",
// or nothing. Throws the kernel's or the device's error.
std::string run_guarded(const TenonDeviceType& device, const TenonKernel& kernel,
                        const TenonCall& call, size_t scratch_size,
                        std::optional<int> overwritten_input);

// The same, with NaN in gaps along every axis of the kernel's `strided_inputs`. Since strides are
// final from `bind` on, the kernel is bound anew.
std::string run_guarded_with_gaps(const TenonDeviceType& device, const TenonKernel& kernel,
                                  const TenonCall& call);

}  // namespace tenon::conformance
