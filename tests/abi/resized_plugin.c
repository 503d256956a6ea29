/* A plugin whose structs are fenced, and are as short as they can be. With -DLONGER they have
 * members that the host does not know. */
#include <tenon/plugin.h>

#include "fence.h"

#ifdef LONGER
#define HAND_OVER(Type, value, last_needed) \
  fenced(&(value), sizeof(Type), sizeof(Type) + LATER_MEMBERS)
#else
#define HAND_OVER(Type, value, last_needed) \
  fenced(&(value), sizeof(Type), SIZE_UP_TO(Type, last_needed))
#endif

static TenonCode run_neg(const TenonCall* call, TenonError* error) {
  const float* in = tenon_address(call->inputs[0]);
  float* out = tenon_address(call->outputs[0]);
  (void)error;
  for (int64_t i = 0; i < call->node->inputs[0]->dims[0]; ++i) out[i] = -in[i];
  return TENON_OK;
}

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  const TenonPluginInfo info = {.abi_major = TENON_ABI_MAJOR, .name = "resized", .version = "2"};
  const TenonDeviceType type = {.name = "RESIZED"};
  const TenonKernel neg = {.device_type = "RESIZED", .op = "Neg", .run = run_neg};
  (void)error;
  host->declare_plugin(host, HAND_OVER(TenonPluginInfo, info, name));
  host->add_device_type(host, HAND_OVER(TenonDeviceType, type, name));
  host->add_kernel(host, HAND_OVER(TenonKernel, neg, run));
  return TENON_OK;
}
