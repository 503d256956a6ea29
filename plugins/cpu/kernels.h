// The CPU device: oneDNN for the ops that it knows, and loop programs for the rest.
#pragma once

#include "tenon/plugin/registrar.h"

namespace tenon::cpu {

using plugin::Call;
using plugin::Launch;
using plugin::Operand;
using plugin::Registrar;

void add_attention_kernel(Registrar& registrar);
void add_convolution_kernels(Registrar& registrar);
void add_indexing_kernels(Registrar& registrar);
void add_image_kernels(Registrar& registrar);
void add_quantized_kernels(Registrar& registrar);
void add_loop_kernels(Registrar& registrar);
void add_matmul_kernels(Registrar& registrar);
void add_normalization_kernels(Registrar& registrar);
void add_pooling_kernels(Registrar& registrar);
void add_winograd_kernels(Registrar& registrar);

}  // namespace tenon::cpu
