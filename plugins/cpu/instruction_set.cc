#include "plugins/cpu/instruction_set.h"

#include <strings.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include <atomic>
#include <string>

#include "tenon/plugin/error.h"

namespace tenon::cpu {
namespace {

// What Highway's AVX2 and AVX3 builds may use. Its own library would tell, but calibrates a timer
// for milliseconds when it is loaded.
InstructionSet best_instruction_set() {
#ifdef __x86_64__
  unsigned features = 0;
  unsigned unused = 0;
  __get_cpuid(1, &unused, &unused, &features, &unused);
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                        (features & bit_F16C) != 0;
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                          __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  if (has_avx2) return has_avx512 ? InstructionSet::kAvx512 : InstructionSet::kAvx2;
#endif
  return InstructionSet::kPortable;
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
