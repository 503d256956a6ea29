#include "plugins/reference/kernels.h"
#include "tenon/plugin/scalar.h"

namespace tenon::reference {
namespace {

template <typename Test>
void accept_types(const Call& call, const Test& test) {
  for (int i = 0; i <= call.num_inputs(); ++i) {
    const TenonDType dtype = i < call.num_inputs() ? call.input(i).dtype() : call.output().dtype();
    if (!test(dtype)) plugin::decline_type(dtype);
  }
}

TenonCode describe(void* /*user_data*/, int32_t index, TenonDeviceInfo* info, TenonError* error) {
  if (index > 0) return tenon_fail(error, TENON_NOT_FOUND, "there is one reference device");
  static constexpr int64_t kTrue = 1;
  static constexpr TenonAttr kDeterministic{"determinism", TENON_ATTR_BOOL, 0, 1, &kTrue};
  info->description = "plain loops on one thread, for checking other devices";
  info->capabilities = &kDeterministic;
  info->num_capabilities = 1;
  info->preference = -100;
  return TENON_OK;
}

void add_plugin(const TenonHost* host) {
  Registrar registrar(host, {.name = "reference", .version = TENON_VERSION});
  registrar.add_device_type({.name = "REFERENCE", .describe = describe});
  add_elementwise_kernels(registrar);
  add_matmul_kernels(registrar);
  add_movement_kernels(registrar);
  add_reduction_kernels(registrar);
}

}  // namespace

void accept_numbers(const Call& call) {
  accept_types(call,
               [](TenonDType dtype) { return plugin::visit_scalar_type(dtype, [](auto) {}); });
}

void accept_bytes(const Call& call) {
  accept_types(call, [](TenonDType dtype) { return plugin::bit_width(dtype) >= 8; });
}

}  // namespace tenon::reference

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  return tenon::plugin::guard(error, [&] { tenon::reference::add_plugin(host); });
}
