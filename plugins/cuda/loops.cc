// Every elementwise, movement and reduction op, and fused regions of them, as generated kernels.
#include <array>
#include <memory>

#include "plugins/cuda/device.h"
#include "plugins/cuda/kernels.h"
#include "plugins/cuda/queue.h"
#include "tenon/plugin/loop_source.h"

namespace tenon::cuda {
namespace {

using plugin::Call;
using plugin::LoopLaunch;
using plugin::LoopSource;

constexpr int kGroupSize = 256;
constexpr size_t kMaxArgumentBytes = 4096;

plugin::LoopTarget target_of(const Call& call) {
  return {.dialect = plugin::kCudaCpp,
          .group_size = kGroupSize,
          .points_per_item = 4,
          .max_argument_bytes = kMaxArgumentBytes,
          .items_to_fill = Device::of(call).resident_threads() / 2,
          .held_packs = 4};
}

class Loop {
 public:
  static void accept(const Call& call) { LoopSource::accept(call, target_of(call)); }

  explicit Loop(const Call& call)
      : source_(call, target_of(call)),
        program_(Device::of(call).compiler().program(source_.text(), LoopSource::kEntry)) {}

  plugin::GeneratedCode generated_code() const { return {plugin::kCudaCpp.format, source_.text()}; }

  plugin::Launch bind(const Call& call) const {
    const LoopLaunch launch = source_.bind(call);
    std::shared_ptr<void> table;
    if (const auto& params = launch.table(); !params.empty())
      table = Device::of(call).memory().upload(params.data(), params.size() * sizeof params[0]);
    return {.run = [this, launch, table](const Call& step) { run(launch, table.get(), step); },
            .algorithm = launch.description()};
  }

 private:
  void run(const LoopLaunch& launch, void* table, const Call& call) const {
    // Each argument takes eight bytes.
    std::array<int64_t, kMaxArgumentBytes / 8> values;
    std::array<void*, values.size()> addresses;
    size_t count = 0;
    const auto add = [&](int64_t value) {
      values[count] = value;
      addresses[count] = &values[count];
      ++count;
    };
    launch.set_arguments(
        call, table, [&](void* handle) { add(reinterpret_cast<intptr_t>(handle)); }, add);
    const DeviceScope scope(Device::of(call).index());
    program_->launch(launch.groups(), kGroupSize, addresses.data(), Queue::of(call).stream());
  }

  LoopSource source_;
  std::shared_ptr<const Program> program_;
};

}  // namespace

void add_loop_kernel(plugin::Registrar& registrar) {
  registrar.add_kernel<Loop>(plugin::kLoopKernel);
}

}  // namespace tenon::cuda
