#include "plugins/cpu/instruction_set.h"

#include <hwy/targets.h>
#include <strings.h>

#include <atomic>
#include <string>

#include "tenon/plugin/error.h"

namespace tenon::cpu {
namespace {

// Highway's AVX2 includes FMA and F16C, and its AVX3 is AVX-512 F, VL, BW and DQ.
InstructionSet best_instruction_set() {
  static const int64_t targets = hwy::SupportedTargets();
  if ((targets & HWY_AVX3) != 0) return InstructionSet::kAvx512;
  return (targets & HWY_AVX2) != 0 ? InstructionSet::kAvx2 : InstructionSet::kPortable;
}

std::atomic<InstructionSet>& chosen() {
  static std::atomic<InstructionSet> set = best_instruction_set();
  return set;
}

}  // namespace

const char* name_of(InstructionSet set) {
  if (set == InstructionSet::kPortable) return "portable";
  return set == InstructionSet::kAvx2 ? "AVX2" : "AVX512";
}

InstructionSet chosen_instruction_set() { return chosen(); }

void choose_instruction_set(std::string_view name) {
  using enum InstructionSet;
  for (const InstructionSet set : {kPortable, kAvx2, kAvx512}) {
    if (strcasecmp(std::string(name).c_str(), name_of(set)) != 0) continue;
    if (set > best_instruction_set())
      throw plugin::Error(TENON_INVALID_ARGUMENT,
                          std::string("this processor lacks ") + name_of(set));
    chosen() = set;
    return;
  }
  throw plugin::Error(TENON_INVALID_ARGUMENT, "expected portable, AVX2 or AVX512");
}

}  // namespace tenon::cpu
