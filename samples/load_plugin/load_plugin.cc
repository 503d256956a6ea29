// Loads a plugin while the program runs, lists what it brought, and uses its devices.
//
//   load_plugin PATH
#include <tenon/tenon.h>

#include <iostream>
#include <set>

namespace {

// Every device can run this: what a device lacks falls back to the host.
tenon::Status try_device(const std::string& name) {
  const tenon::StatusOr<tenon::DeviceScope> scope = tenon::device(name);
  if (!scope.ok()) return scope.status();
  const auto program = tenon::function([](const tenon::Tensor& x) { return -tenon::matmul(x, x); });
  const auto x = tenon::Tensor::from_values<float>({2, 2}, {1, 2, 3, 4});
  const tenon::StatusOr<tenon::Tensor> y = program(x);
  if (!y.ok()) return y.status();
  std::cout << "  -(x @ x) = " << *y << '\n';

  const auto steps = program.profile({&*x, 1});
  if (!steps.ok()) return steps.status();
  for (const tenon::StepInfo& step : *steps) {
    std::cout << "    " << step.op << " ran on " << step.device << '\n';
  }
  return absl::OkStatus();
}

tenon::Status show_plugin(const char* path) {
  const tenon::StatusOr<tenon::PluginInfo> plugin = tenon::load_plugin(path);
  if (!plugin.ok()) return plugin.status();
  std::set<std::string> ops;
  for (const tenon::KernelInfo& kernel : plugin->kernels) ops.insert(kernel.op);
  std::cout << "Loaded '" << plugin->name << "', with kernels for:";
  for (const std::string& op : ops) std::cout << ' ' << op;
  std::cout << '\n';

  for (const std::string& type : plugin->device_types) {
    const tenon::Status found = tenon::find_device(type).status();
    if (!found.ok()) std::cout << found.message() << '\n';
  }
  for (const tenon::DeviceInfo& device : tenon::list_devices()) {
    if (device.plugin != plugin->name) continue;
    std::cout << device.name << ' ' << device.description << '\n';
    for (const auto& [name, value] : device.capabilities) {
      std::cout << "  " << name << ": " << tenon::to_string(value) << '\n';
    }
    if (tenon::Status status = try_device(device.name); !status.ok()) return status;
  }
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: load_plugin PATH\n";
    return 2;
  }
  const tenon::Status status = show_plugin(argv[1]);
  if (!status.ok()) std::cerr << "error: " << status << '\n';
  return status.ok() ? 0 : 1;
}
