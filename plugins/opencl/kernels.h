#pragma once

#include "tenon/plugin/registrar.h"

namespace tenon::opencl {

void add_loop_kernel(plugin::Registrar& registrar);
void add_matmul_kernel(plugin::Registrar& registrar);

}  // namespace tenon::opencl
