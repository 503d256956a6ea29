#include "plugins/opencl/device.h"
#include "plugins/opencl/kernels.h"

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  return tenon::plugin::guard(error, [&] {
    tenon::plugin::Registrar registrar(
        host, {.name = "opencl", .version = TENON_VERSION, .libraries = "OpenCL 1.2, CLBlast"});
    registrar.add_device_type(tenon::opencl::device_type());
    tenon::opencl::add_loop_kernel(registrar);
    tenon::opencl::add_matmul_kernel(registrar);
  });
}
