/* The least that a plugin can be: strict C99, host memory, one kernel. */
#include <tenon/plugin.h>

static TenonCode run_neg(const TenonCall* call, TenonError* error) {
  const TenonTensor* x = call->node->inputs[0];
  const float* in = tenon_address(call->inputs[0]);
  float* out = tenon_address(call->outputs[0]);
  const int64_t count = x->rank == 0 ? 1 : x->dims[0] * x->strides[0];
  (void)error;
  for (int64_t i = 0; i < count; ++i) out[i] = -in[i];
  return TENON_OK;
}

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  const TenonPluginInfo info = {
      .struct_size = sizeof info, .abi_major = TENON_ABI_MAJOR, .name = "tiny"};
  const TenonDeviceType type = {.struct_size = sizeof type, .name = "TINY"};
  const TenonKernel neg = {.struct_size = sizeof neg,
                           .device_type = "TINY",
                           .op = "Neg",
                           .dtype = TENON_DT_FLOAT,
                           .run = run_neg};
  (void)error;
  host->declare_plugin(host, &info);
  host->add_device_type(host, &type);
  host->add_kernel(host, &neg);
  return TENON_OK;
}
