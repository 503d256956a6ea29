// The kernels of the CUDA device, one function for each family.
#pragma once

#include "tenon/plugin/registrar.h"

namespace tenon::cuda {

void add_matmul_kernels(plugin::Registrar& registrar);

}  // namespace tenon::cuda
