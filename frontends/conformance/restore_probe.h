// Checks that a kernel gives its constants back as it got them.
#pragma once

#include <string>

#include "tenon/device.h"

namespace tenon::conformance {

// Prepares the kernel anew from copies of the call's constants, first as they are and then with
// special values, and wipes the copies before it calls `restore`. Gives what was wrong, such as
// "restores input 1 with byte 4 changed", or nothing.
std::string probe_restore(const TenonKernel& kernel, const TenonCall& call);

}  // namespace tenon::conformance
