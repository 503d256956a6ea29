// 3x3 convolutions by Winograd's F(3x3, 3x3), which needs 25 multiplications where the direct form
// needs 81. F(4x4, 3x3) needs fewer still, but has twice the error. The weights are transformed in
// each run, a slice at a time and in cache: kept, they would take nearly three times the memory.
#pragma once

#include "plugins/cpu/kernels.h"
#include "plugins/cpu/products/panels.h"

namespace tenon::cpu {

// Whether the method applies to a convolution, from `accept` on.
bool suits_winograd(const Call& call);

// For an image too small to gain, the launch is of the direct form.
Launch bind_winograd(const Call& call, const Panels& panels);

}  // namespace tenon::cpu
