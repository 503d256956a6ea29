// Finds the Concats that can grow their first operand in place.
#pragma once

#include "core/runtime/plan.h"

namespace tenon {

// Sets `plan.appends` to each Concat that makes an output from an input of open length, and takes
// those from their kernels. On a device with its own memory there are none: a copy there is fast,
// and its libraries want dense operands.
void find_appends(Plan& plan);

}  // namespace tenon
