// The CPU device: kernels for products and a few other ops, and loop programs for the rest.
#pragma once

#include "tenon/plugin/registrar.h"

namespace tenon::cpu {

using plugin::Call;
using plugin::Launch;
using plugin::Operand;
using plugin::Registrar;

// The positions of a product's weights, and of the optional inputs of its fused form.
inline constexpr int kWeights = 1;
inline constexpr int kBias = 2;
inline constexpr int kResidual = 3;

// The address of an input; null if it is absent.
inline const void* address_of(const Operand& operand) { return operand ? operand.data() : nullptr; }

void add_attention_kernel(Registrar& registrar);
void add_convolution_kernels(Registrar& registrar);
void add_depthwise_kernels(Registrar& registrar);
void add_indexing_kernels(Registrar& registrar);
void add_interpolation_kernel(Registrar& registrar);
void add_box_kernel(Registrar& registrar);
void add_fourier_kernels(Registrar& registrar);
void add_packed_element_kernels(Registrar& registrar);
void add_quantized_kernels(Registrar& registrar);
void add_loop_kernels(Registrar& registrar);
void add_matmul_kernels(Registrar& registrar);
void add_normalization_kernels(Registrar& registrar);
void add_pooling_kernels(Registrar& registrar);

}  // namespace tenon::cpu
