// The kernels of the CUDA device, one function for each family, and what they have in common.
#pragma once

#include <string>
#include <string_view>

#include "tenon/plugin/registrar.h"

namespace tenon::cuda {

void add_attention_kernel(plugin::Registrar& registrar);
void add_convolution_kernels(plugin::Registrar& registrar);
void add_loop_kernel(plugin::Registrar& registrar);
void add_matmul_kernels(plugin::Registrar& registrar);

// A handle is an address on the GPU, so the host's arithmetic for its own memory applies.
inline char* device_address(TenonMemory memory) {
  return static_cast<char*>(tenon_address(memory));
}

// Null for an operand that is absent.
inline char* address_of(const plugin::Operand& operand) {
  return operand ? device_address(operand.memory()) : nullptr;
}

// The optional inputs of FusedMatMul and FusedConv.
inline constexpr int kBias = 2;
inline constexpr int kResidual = 3;

inline std::string_view activation_of(const plugin::Call& call) {
  return call.has_attr("activation") ? call.text("activation") : "";
}

// cuBLASLt's only other activation is the tanh form of GELU, which is not Gelu.
inline void expect_at_most_relu(const plugin::Call& call) {
  const std::string_view activation = activation_of(call);
  if (!activation.empty() && activation != "Relu")
    plugin::decline("no epilogue for " + std::string(activation));
}

}  // namespace tenon::cuda
