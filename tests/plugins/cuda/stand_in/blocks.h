// Runs the threads of a kernel on the CPU.
#pragma once

#include "tests/plugins/cuda/stand_in/device_code.h"

namespace tenon::stand_in {

// One block after another, from the last. A thread runs until it must wait for others, and a warp
// until it must wait for the block, so a barrier that is missing shows. Throws a Violation if
// threads wait for one that has gone elsewhere.
void run_grid(const CompiledKernel& kernel, unsigned blocks, unsigned threads, void** arguments);

}  // namespace tenon::stand_in
