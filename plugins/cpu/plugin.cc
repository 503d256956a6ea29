#include <string>

#include "plugins/cpu/kernels.h"
#include "plugins/cpu/onednn.h"
#include "plugins/cpu/processor.h"
#include "plugins/cpu/routines.h"
#include "plugins/cpu/threads.h"
#include "tenon/plugin/capabilities.h"

namespace tenon::cpu {
namespace {

TenonCode describe(void* /*user_data*/, int32_t index, TenonDeviceInfo* info, TenonError* error) {
  if (index > 0) return tenon_fail(error, TENON_NOT_FOUND, "there is one CPU device");
  return plugin::guard(error, [&] {
    plugin::Capabilities()
        .text("layout", "channels_last")
        .text("instruction_set", vector_instruction_set())
        .integer("threads", available_threads())
        .flag("tf32", false)
        .flag("determinism", true)
        .describe(processor_name(), info);
    info->preference = 100;
  });
}

void add_plugin(const TenonHost* host) {
  const std::string libraries = onednn_version();
  Registrar registrar(host,
                      {.name = "cpu", .version = TENON_VERSION, .libraries = libraries.c_str()});
  registrar.add_device_type({.name = "CPU", .describe = describe});
  add_attention_kernel(registrar);
  add_convolution_kernels(registrar);
  add_loop_kernel(registrar);
  add_matmul_kernels(registrar);
  add_normalization_kernels(registrar);
  add_pooling_kernels(registrar);
  add_winograd_kernels(registrar);
}

}  // namespace
}  // namespace tenon::cpu

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  return tenon::plugin::guard(error, [&] { tenon::cpu::add_plugin(host); });
}
