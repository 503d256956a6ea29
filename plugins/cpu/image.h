// The kernels that `add_image_kernels` gathers from other files.
#pragma once

#include "plugins/cpu/kernels.h"

namespace tenon::cpu {

void add_box_kernel(Registrar& registrar);
void add_fourier_kernels(Registrar& registrar);

}  // namespace tenon::cpu
