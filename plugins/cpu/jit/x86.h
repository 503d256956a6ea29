// Machine code for vector loops, through Xbyak.
#pragma once

#include <string>
#include <vector>

#include "plugins/cpu/jit/compiler.h"
#include "plugins/cpu/jit/vector_loop.h"

namespace tenon::cpu {

// It may run at any address that is a multiple of 64. Its constants follow the last function.
struct MachineCode {
  std::string bytes;
  std::vector<size_t> entries;  // of a Compiled::run for each loop
};

MachineCode emit_x86(const std::vector<VectorLoop>& loops, InstructionSet set);

}  // namespace tenon::cpu
