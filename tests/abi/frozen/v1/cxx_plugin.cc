// A plugin in C++ that knows only the kept header. With exceptions it allocates, throws and catches
// through its own C++ runtime, which need not be the host's. Without them it needs no runtime.
#include <tenon/plugin.h>

#ifdef __cpp_exceptions
#include <stdexcept>
#include <string>
#endif

namespace {

TenonCode refuse(int64_t index, TenonError* error) {
#ifdef __cpp_exceptions
  try {
    throw std::domain_error("element " + std::to_string(index) + " is not a number");
  } catch (const std::exception& exception) {
    return tenon_fail(error, TENON_OUT_OF_RANGE, exception.what());
  }
#else
  snprintf(error->message, sizeof error->message, "element %d is not a number",
           static_cast<int>(index));
  return TENON_OUT_OF_RANGE;
#endif
}

template <typename T>
TenonCode run_neg(const TenonCall* call, TenonError* error) {
  const TenonTensor& x = *call->node->inputs[0];
  const auto* in = static_cast<const T*>(tenon_address(call->inputs[0]));
  auto* out = static_cast<T*>(tenon_address(call->outputs[0]));
  for (int64_t i = 0; i < (x.rank == 0 ? 1 : x.dims[0] * x.strides[0]); ++i) {
    if (__builtin_isnan(in[i])) return refuse(i, error);
    out[i] = -in[i];
  }
  return TENON_OK;
}

}  // namespace

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* /*error*/) {
  const TenonPluginInfo info{
      .struct_size = sizeof info, .abi_major = TENON_ABI_MAJOR, .name = "kept"};
  const TenonDeviceType type{.struct_size = sizeof type, .name = "KEPT"};
  const TenonKernel neg{.struct_size = sizeof neg,
                        .device_type = "KEPT",
                        .op = "Neg",
                        .dtype = TENON_DT_FLOAT,
                        .run = run_neg<float>};
  host->declare_plugin(host, &info);
  host->add_device_type(host, &type);
  host->add_kernel(host, &neg);
  return TENON_OK;
}
