// Include this before Highway. It leaves AVX2 and the portable baseline. The AVX-512 builds of
// these routines have never been run, so processors that have it use AVX2 for them; oneDNN does use
// it.
#pragma once

#include <hwy/detect_compiler_arch.h>

#if HWY_ARCH_X86
// Better targets have lower bits.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX2 - 1))
#endif
