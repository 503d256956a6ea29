/* A plugin that does not load, for the reason that the macros give. If any of it were registered,
 * `auto` would choose its device, whose Neg fails. */
#include <tenon/plugin.h>

#ifndef MAJOR
#define MAJOR TENON_ABI_MAJOR
#endif
#ifndef NAME
#define NAME "failing"
#endif

void vendor_start(void);

static TenonCode describe(void* user_data, int32_t index, TenonDeviceInfo* info,
                          TenonError* error) {
  (void)user_data;
  info->preference = 1000;
  return index == 0 ? TENON_OK : tenon_fail(error, TENON_NOT_FOUND, "there is one device");
}

static TenonCode run(const TenonCall* call, TenonError* error) {
  (void)call;
  return tenon_fail(error, TENON_INTERNAL, "this kernel was registered");
}

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  const TenonPluginInfo info = {.struct_size = sizeof info, .abi_major = MAJOR, .name = NAME};
  const TenonDeviceType type = {
      .struct_size = sizeof type, .name = "FAILING", .describe = describe};
  const TenonKernel neg = {
      .struct_size = sizeof neg, .device_type = "FAILING", .op = "Neg", .run = run};
#ifdef NEEDS_VENDOR
  vendor_start();
#endif
  host->declare_plugin(host, &info);
  host->add_device_type(host, &type);
  host->add_kernel(host, &neg);
#ifdef HALFWAY
  return tenon_fail(error, TENON_UNAVAILABLE, "the licence has run out");
#else
  (void)error;
  return TENON_OK;
#endif
}
