// Every elementwise, movement and reduction op, and fused regions of them, as generated kernels.
#include <memory>
#include <mutex>

#include "plugins/opencl/device.h"
#include "plugins/opencl/kernels.h"

namespace tenon::opencl {
namespace {

using plugin::Call;
using plugin::LoopLaunch;
using plugin::LoopSource;

class Loop {
 public:
  static void accept(const Call& call) { LoopSource::accept(call, Device::of(call).target()); }

  explicit Loop(const Call& call)
      : source_(call, Device::of(call).target()),
        program_(Device::of(call).program(source_.text())),
        kernel_(create("create the kernel", api().clCreateKernel, program_.get(),
                       LoopSource::kEntry)) {}

  plugin::GeneratedCode generated_code() const { return {plugin::kOpenClC.format, source_.text()}; }

  plugin::Launch bind(const Call& call) const {
    const LoopLaunch launch = source_.bind(call);
    std::shared_ptr<_cl_mem> table;
    if (const auto& params = launch.table(); !params.empty())
      table = Device::of(call).allocate(params.size() * sizeof params[0], params.data());
    return {.run = [this, launch, table](const Call& step) { run(launch, table.get(), step); },
            .algorithm = launch.description()};
  }

 private:
  void run(const LoopLaunch& launch, cl_mem table, const Call& call) const {
    const Api& cl = api();
    const size_t group = Device::of(call).target().group_size;
    const size_t items = launch.groups() * group;
    // A kernel holds its arguments until it is queued.
    const std::lock_guard lock(mutex_);
    cl_uint index = 0;
    const auto set = [&](auto value) {
      check(cl.clSetKernelArg(kernel_.get(), index++, sizeof value, &value), "set an argument");
    };
    launch.set_arguments(call, table, set, set);
    check(cl.clEnqueueNDRangeKernel(queue_of(call), kernel_.get(), 1, nullptr, &items, &group, 0,
                                    nullptr, nullptr),
          "start the kernel");
  }

  LoopSource source_;
  std::shared_ptr<_cl_program> program_;
  Owned<cl_kernel> kernel_;
  mutable std::mutex mutex_;
};

}  // namespace

void add_loop_kernel(plugin::Registrar& registrar) {
  registrar.add_kernel<Loop>(plugin::kLoopKernel);
}

}  // namespace tenon::opencl
