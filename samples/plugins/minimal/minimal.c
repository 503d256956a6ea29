/* A first plugin: the device MINIMAL, which works on host memory and has one kernel, Softmax.
 * It runs whole models all the same, since the host takes every op that a device does not.
 *
 *   cmake -S . -B build -DCMAKE_PREFIX_PATH=TENON_PREFIX && cmake --build build
 *   tenon check build/libtenon_minimal.so
 *   tenon explain MODEL --plugin build/libtenon_minimal.so --device MINIMAL */
#include <math.h>
#include <string.h>
#include <tenon/plugin.h>

/* The host has checked the node against the op's definition, so every attribute is there. */
static int64_t int_attribute(const TenonNode* node, const char* name) {
  const TenonAttr* attr = node->attrs;
  while (strcmp(attr->name, name) != 0) ++attr;
  return *(const int64_t*)attr->values;
}

/* Asked about each float32 Softmax when a model is loaded. Ranks and attributes are known by then,
 * but dimensions may not be. A node that is declined runs on the host. */
static TenonCode accept_softmax(const TenonCall* call, TenonError* error) {
  if (int_attribute(call->node, "axis") != call->node->inputs[0]->rank - 1) {
    return tenon_fail(error, TENON_UNIMPLEMENTED, "only along the last axis");
  }
  return TENON_OK;
}

static void softmax_row(const float* in, float* out, int64_t length) {
  /* With the largest element taken off, exp cannot overflow. */
  float largest = in[0];
  for (int64_t i = 1; i < length; ++i) largest = fmaxf(largest, in[i]);

  double sum = 0;
  for (int64_t i = 0; i < length; ++i) {
    out[i] = expf(in[i] - largest);
    sum += out[i];
  }
  for (int64_t i = 0; i < length; ++i) out[i] = (float)(out[i] / sum);
}

/* Called for each run, perhaps on several threads at once. The host has allocated the output.
 * Tensors are dense and row-major, and none is empty unless the kernel's flags ask for that. */
static TenonCode run_softmax(const TenonCall* call, TenonError* error) {
  const TenonTensor* x = call->node->inputs[0];
  const int64_t size = x->dims[0] * x->strides[0];
  const int64_t length = x->dims[x->rank - 1];
  const float* in = tenon_address(call->inputs[0]);
  float* out = tenon_address(call->outputs[0]);

  for (int64_t start = 0; start < size; start += length) {
    softmax_row(in + start, out + start, length);
  }
  (void)error;
  return TENON_OK;
}

/* The one symbol that a plugin exports. Each struct starts with its size, and a member that is left
 * at zero has its default; that is how this binary keeps loading when the structs grow. */
TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  const TenonPluginInfo info = {
      .struct_size = sizeof info,
      .abi_major = TENON_ABI_MAJOR,
      .name = "minimal",
      .version = "1.0",
  };
  /* With a name alone, this is one device that works at once on host memory. */
  const TenonDeviceType type = {.struct_size = sizeof type, .name = "MINIMAL"};
  const TenonKernel softmax = {
      .struct_size = sizeof softmax,
      .device_type = "MINIMAL",
      .op = "Softmax",
      .dtype = TENON_DT_FLOAT,
      /* Each element is read before it is written, so the output may take the input's memory. */
      .overwritable_inputs = 1 << 0,
      .accept = accept_softmax,
      .run = run_softmax,
  };

  /* The host copies these and reports any mistake in them itself. */
  host->declare_plugin(host, &info);
  host->add_device_type(host, &type);
  host->add_kernel(host, &softmax);
  (void)error;
  return TENON_OK;
}
