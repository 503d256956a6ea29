// Generates x86-64 code for the arithmetic and the reductions of a schedule.
#pragma once

#include <memory>

#include "plugins/cpu/instruction_set.h"
#include "plugins/cpu/jit/code_pages.h"
#include "plugins/cpu/schedule.h"

namespace tenon::cpu {

// Gives the schedule's operations their code, which lives as long as the result. Null if none could
// use any. If the system refuses executable memory it throws PERMISSION_DENIED, and changes
// nothing.
std::unique_ptr<CodePages> compile(Schedule& schedule, InstructionSet set);

}  // namespace tenon::cpu
