/* A host that knows only the kept header: `host PLUGIN kept|shorter|longer`. It takes the plugin's
 * Neg through every stage and prints what it learns. Each struct that it hands over is fenced; with
 * `shorter` it lacks its optional members, and with `longer` it has unknown ones. */
#include <dlfcn.h>
#include <tenon/plugin.h>

#include "fence.h"

static const char* mode;
static TenonDeviceType device_type;
static TenonKernel neg;
static TenonError error;

static size_t size_for(size_t kept, size_t shorter) {
  if (strcmp(mode, "shorter") == 0) return shorter;
  return strcmp(mode, "longer") == 0 ? kept + LATER_MEMBERS : kept;
}

#define HAND_OVER(Type, value, last_needed) \
  ((Type*)fenced(&(value), sizeof(Type), size_for(sizeof(Type), SIZE_UP_TO(Type, last_needed))))

static void expect_ok(TenonCode code) {
  if (code == TENON_OK) return;
  printf("error %d: %s\n", code, error.message);
  exit(1);
}

static void declare_plugin(const TenonHost* host, const TenonPluginInfo* info) {
  if (info->abi_major != host->abi_major || info->oldest_abi_minor > host->abi_minor)
    expect_ok(tenon_fail(&error, TENON_FAILED_PRECONDITION, "this host is too old"));
  printf("plugin %s\n", info->name);
}

static void add_device_type(const TenonHost* host, const TenonDeviceType* type) {
  (void)host;
  device_type = *type;
}

static void add_kernel(const TenonHost* host, const TenonKernel* kernel) {
  (void)host;
  if (strcmp(kernel->op, "Neg") == 0) neg = *kernel;
}

static void load(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library == NULL) expect_ok(tenon_fail(&error, TENON_NOT_FOUND, dlerror()));
  TenonCode (*init)(const TenonHost*, TenonError*) = dlsym(library, TENON_PLUGIN_ENTRY_NAME);
  const TenonHost host = {.abi_major = TENON_ABI_MAJOR,
                          .abi_minor = TENON_ABI_MINOR,
                          .declare_plugin = declare_plugin,
                          .add_device_type = add_device_type,
                          .add_kernel = add_kernel};
  expect_ok(init(HAND_OVER(TenonHost, host, add_kernel), &error));

  const TenonDeviceInfo no_info = {0};
  TenonDeviceInfo* info = HAND_OVER(TenonDeviceInfo, no_info, description);
  expect_ok(device_type.describe(device_type.user_data, 0, info, &error));
  printf("description %s\n", info->description);
  if (TENON_HAS(TenonDeviceInfo, info, num_capabilities))
    printf("capabilities %d\n", info->num_capabilities);
}

static void run_neg(void) {
  float x[] = {1, -2, 3};
  float y[] = {0, 0, 0};
  const int64_t dims[] = {3};
  const int64_t strides[] = {1};
  const TenonTensor type = {.dtype = TENON_DT_FLOAT, .rank = 1, .dims = dims, .strides = strides};
  const TenonTensor* operand = HAND_OVER(TenonTensor, type, strides);
  const TenonNode node = {
      .op = "Neg", .inputs = &operand, .outputs = &operand, .num_inputs = 1, .num_outputs = 1};
  const TenonSettings settings = {.threads = 1};
  const TenonCall first_call = {.node = HAND_OVER(TenonNode, node, num_attrs),
                                .settings = HAND_OVER(TenonSettings, settings, threads),
                                .user_data = neg.user_data};
  TenonCall* call = HAND_OVER(TenonCall, first_call, scratch);
  if (neg.accept != NULL) expect_ok(neg.accept(call, &error));

  const TenonPrepared unprepared = {0};
  TenonPrepared* prepared = HAND_OVER(TenonPrepared, unprepared, destroy);
  if (neg.prepare != NULL) expect_ok(neg.prepare(call, prepared, &error));
  if (TENON_HAS(TenonPrepared, prepared, code_format) && prepared->code != NULL)
    printf("code %.*s\n", (int)prepared->code_size, prepared->code);
  call->prepared = prepared->state;

  const TenonBound unbound = {0};
  TenonBound* bound = HAND_OVER(TenonBound, unbound, scratch_size);
  if (neg.bind != NULL) expect_ok(neg.bind(call, bound, &error));
  if (TENON_HAS(TenonBound, bound, algorithm) && bound->algorithm != NULL)
    printf("algorithm %s\n", bound->algorithm);
  call->bound = bound->state;

  const TenonMemory memory[] = {{x, 0}, {y, 0}};
  call->inputs = &memory[0];
  call->outputs = &memory[1];
  expect_ok(neg.run(call, &error));
  printf("result %g %g %g\n", y[0], y[1], y[2]);
  if (bound->destroy != NULL) bound->destroy(bound->state);
  if (prepared->destroy != NULL) prepared->destroy(prepared->state);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  mode = argv[2];
  load(argv[1]);
  run_neg();
  return 0;
}
