// Which vector instructions the plugin's own code uses.
#pragma once

#include <string_view>

namespace tenon::cpu {

enum class InstructionSet { kPortable, kAvx2, kAvx512 };

const char* name_of(InstructionSet set);

// The best that the processor has, unless the option `instruction_set` has lowered it.
InstructionSet chosen_instruction_set();
// Takes a name as `name_of` gives it, in any case. Throws if the processor lacks it.
void choose_instruction_set(std::string_view name);

}  // namespace tenon::cpu
