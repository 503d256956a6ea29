#include <string>

#include "plugins/cuda/device.h"
#include "plugins/cuda/kernels.h"
#include "plugins/cuda/options.h"

namespace tenon::cuda {
namespace {

void add_plugin(const TenonHost* host) {
  // The versions of the headers, since no library may be loaded yet.
  const std::string libraries = "built for CUDA " + version_text(CUDART_VERSION) + ", cuBLASLt " +
                                std::to_string(CUBLAS_VER_MAJOR) + "." +
                                std::to_string(CUBLAS_VER_MINOR);
  plugin::Registrar registrar(host, {.name = "cuda",
                                     .version = TENON_VERSION,
                                     .libraries = libraries.c_str(),
                                     .set_option = set_option});
  registrar.add_device_type(device_type());
  add_attention_kernel(registrar);
  add_loop_kernel(registrar);
  add_matmul_kernels(registrar);
#ifdef TENON_WITH_CUDNN
  add_convolution_kernels(registrar);
#endif
}

}  // namespace
}  // namespace tenon::cuda

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  return tenon::plugin::guard(error, [&] { tenon::cuda::add_plugin(host); });
}
