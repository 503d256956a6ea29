#include <string>

#include "plugins/cpu/instruction_set.h"
#include "plugins/cpu/jit/compiler.h"
#include "plugins/cpu/kernels.h"
#include "plugins/cpu/onednn.h"
#include "plugins/cpu/processor.h"
#include "plugins/cpu/threads.h"
#include "tenon/plugin/capabilities.h"

namespace tenon::cpu {
namespace {

#if TENON_WITH_XLA
// Empty if it can compile.
std::string why_no_xla() {
  try {
    if (chosen_instruction_set() != InstructionSet::kPortable) (void)CodePages("\xc3");
    return "";
  } catch (const plugin::Error& refusal) {
    return refusal.what();
  }
}

std::string generated_instruction_set() { return name_of(chosen_instruction_set()); }
#else
std::string why_no_xla() { return "the plugin is built without its compiler"; }
std::string generated_instruction_set() { return "portable"; }
#endif

TenonCode set_option(const char* key, const char* value, TenonError* error) {
  if (std::string_view(key) != "instruction_set") {
    return tenon_fail(error, TENON_INVALID_ARGUMENT, "the plugin's only option is instruction_set");
  }
  return plugin::guard(error, [&] { choose_instruction_set(value); });
}

TenonCode describe(void* /*user_data*/, int32_t index, TenonDeviceInfo* info, TenonError* error) {
  if (index > 0) return tenon_fail(error, TENON_NOT_FOUND, "there is one CPU device");
  return plugin::guard(error, [&] {
    plugin::Capabilities capabilities;
    const std::string obstacle = why_no_xla();
    if (!obstacle.empty()) capabilities.text("why_no_xla", obstacle);
    capabilities.flag("xla", obstacle.empty())
        .text("generated_code", generated_instruction_set())
        .text("layout", "channels_last")
        .text("instruction_set", name_of(chosen_instruction_set()))
        .integer("threads", available_threads())
        .flag("tf32", false)
        .flag("bfloat16_products", has_bfloat16())
        .flag("determinism", true)
        // oneDNN's Relu, Clip and max drop NaN, and keeping it would take another pass over the
        // tensor. Winograd's transforms subtract an infinity from itself. A depthwise filter
        // skips the padding.
        .text("assumes_finite", "FusedConv, FusedMatMul, MaxPool, depthwise, winograd")
        .describe(processor_name(), info, 100);
  });
}

void add_plugin(const TenonHost* host) {
  const std::string libraries = onednn_version();
  Registrar registrar(host, {.name = "cpu",
                             .version = TENON_VERSION,
                             .libraries = libraries.c_str(),
                             .set_option = set_option});
  registrar.add_device_type(
      {.name = "CPU", .describe = describe, .rest = [](void* /*user_data*/) { rest_threads(); }});
  add_attention_kernel(registrar);
  add_convolution_kernels(registrar);
  add_depthwise_kernels(registrar);
  add_indexing_kernels(registrar);
  add_interpolation_kernel(registrar);
  add_box_kernel(registrar);
  add_fourier_kernels(registrar);
  add_packed_element_kernels(registrar);
  add_quantized_kernels(registrar);
  add_loop_kernels(registrar);
  add_matmul_kernels(registrar);
  add_normalization_kernels(registrar);
  add_pooling_kernels(registrar);
}

}  // namespace
}  // namespace tenon::cpu

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  return tenon::plugin::guard(error, [&] { tenon::cpu::add_plugin(host); });
}
