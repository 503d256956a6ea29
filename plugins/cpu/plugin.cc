#include <array>
#include <string>

#include "plugins/cpu/kernels.h"
#include "plugins/cpu/onednn.h"
#include "plugins/cpu/processor.h"
#include "plugins/cpu/routines.h"
#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

TenonAttr text_capability(const char* name, std::string_view text) {
  return {name, TENON_ATTR_STRING, 0, std::ssize(text), text.data()};
}

TenonCode describe(void* /*user_data*/, int32_t index, TenonDeviceInfo* info, TenonError* error) {
  if (index > 0) return tenon_fail(error, TENON_NOT_FOUND, "there is one CPU device");
  return plugin::guard(error, [&] {
    static const std::string name = processor_name();
    static const int64_t threads = available_threads();
    static const std::array capabilities = {
        text_capability("layout", "channels_last"),
        text_capability("instruction_set", vector_instruction_set()),
        TenonAttr{"threads", TENON_ATTR_INT, 0, 1, &threads},
    };
    info->description = name.c_str();
    info->capabilities = capabilities.data();
    info->num_capabilities = capabilities.size();
    info->preference = 100;
  });
}

void add_plugin(const TenonHost* host) {
  const std::string libraries = onednn_version();
  Registrar registrar(host,
                      {.name = "cpu", .version = TENON_VERSION, .libraries = libraries.c_str()});
  registrar.add_device_type({.name = "CPU", .describe = describe});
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
