#include <atomic>

#include "plugins/reference/kernels.h"
#include "tenon/plugin/capabilities.h"
#include "tenon/plugin/scalar.h"

namespace tenon::reference {
namespace {

// The host permits TF32 only on a device that advertises it, so the kernels need not look here.
std::atomic<bool> emulates_tf32 = false;

TenonCode describe(void* /*user_data*/, int32_t index, TenonDeviceInfo* info, TenonError* error) {
  if (index > 0) return tenon_fail(error, TENON_NOT_FOUND, "there is one reference device");
  return plugin::guard(error, [&] {
    plugin::Capabilities()
        .flag("determinism", true)
        .flag("tf32", emulates_tf32)
        .describe("plain loops on one thread, for checking other devices", info, -100);
  });
}

TenonCode set_option(const char* key, const char* value, TenonError* error) {
  if (std::string_view(key) != "emulate_tf32") {
    return tenon_fail(error, TENON_INVALID_ARGUMENT, "the plugin's only option is emulate_tf32");
  }
  const std::string_view text = value;
  if (text != "0" && text != "1")
    return tenon_fail(error, TENON_INVALID_ARGUMENT, "expected 0 or 1");
  emulates_tf32 = text == "1";
  return TENON_OK;
}

void add_plugin(const TenonHost* host) {
  Registrar registrar(host,
                      {.name = "reference", .version = TENON_VERSION, .set_option = set_option});
  registrar.add_device_type({.name = "REFERENCE", .describe = describe});
  add_detection_kernels(registrar);
  add_signal_kernels(registrar);
  add_elementwise_kernels(registrar);
  add_matmul_kernels(registrar);
  add_movement_kernels(registrar);
  add_reduction_kernels(registrar);
}

}  // namespace

void accept_numbers(const Call& call) {
  for (int i = 0; i <= call.num_inputs(); ++i) {
    const Operand operand = i < call.num_inputs() ? call.input(i) : call.output();
    if (operand && plugin::bit_width(operand.dtype()) == 0) plugin::decline_type(operand.dtype());
  }
}

}  // namespace tenon::reference

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  return tenon::plugin::guard(error, [&] { tenon::reference::add_plugin(host); });
}
