// Include this before Highway. It leaves AVX-512, AVX2 and the portable baseline.
#pragma once

#include <hwy/detect_compiler_arch.h>

#include "plugins/cpu/instruction_set.h"

#if HWY_ARCH_X86
// Better targets have lower bits.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX3 - 1))
#endif

// The build of `function` for an instruction set. Highway's own dispatch can be capped only for the
// whole process.
#define TENON_BUILD_FOR(set, function)                                                    \
  ::tenon::cpu::build_for(set, &HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function), \
                          HWY_CHOOSE_AVX3(function))
#define TENON_CHOSEN_BUILD(function) \
  TENON_BUILD_FOR(::tenon::cpu::chosen_instruction_set(), function)

namespace tenon::cpu {

// A build is null if the compiler has left it out.
template <typename Function>
Function build_for(InstructionSet set, Function portable, decltype(portable) avx2,
                   decltype(portable) avx512) {
  if (set == InstructionSet::kAvx512 && avx512 != nullptr) return avx512;
  return set != InstructionSet::kPortable && avx2 != nullptr ? avx2 : portable;
}

}  // namespace tenon::cpu
