// Generates x86-64 code for the arithmetic and the reductions of a schedule.
#pragma once

#include <memory>
#include <string_view>

#include "plugins/cpu/jit/code_pages.h"
#include "plugins/cpu/schedule.h"

namespace tenon::cpu {

// Nothing is generated for the first.
enum class InstructionSet { kPortable, kAvx2, kAvx512 };

const char* name_of(InstructionSet set);

// The best that the processor has, unless the option `instruction_set` has lowered it.
InstructionSet chosen_instruction_set();
// Takes a name as `name_of` gives it, in any case. Throws if the processor lacks it.
void choose_instruction_set(std::string_view name);

// Gives the schedule's operations their code, which lives as long as the result. Null if none could
// use any. If the system refuses executable memory it throws PERMISSION_DENIED, and changes
// nothing.
std::unique_ptr<CodePages> compile(Schedule& schedule, InstructionSet set);

}  // namespace tenon::cpu
