// Chooses a device by name or by what it can do, and runs an op there.
//
//   select_device [NAME]
//   select_device --with CAPABILITY
#include <tenon/tenon.h>

#include <iostream>
#include <string>

namespace {

// The devices come best first.
tenon::StatusOr<tenon::DeviceInfo> best_with(const std::string& capability) {
  std::string tried;
  for (const tenon::DeviceInfo& device : tenon::list_devices()) {
    if (device.has(capability)) return device;
    tried += (tried.empty() ? "" : ", ") + device.name;
  }
  for (const auto& [type, reason] : tenon::unavailable_device_types()) {
    tried += "; there is no " + type + " device: " + std::string(reason.message());
  }
  return absl::NotFoundError("no device has '" + capability + "'; tried " + tried);
}

tenon::Status run_on(const tenon::StatusOr<tenon::DeviceInfo>& device) {
  if (!device.ok()) return device.status();
  const tenon::StatusOr<tenon::DeviceScope> scope = tenon::device(device->name);
  if (!scope.ok()) return scope.status();
  const auto x = tenon::Tensor::from_values<float>({1, 2}, {3, 4});
  const tenon::StatusOr<tenon::Tensor> y = tenon::matmul(x, x, false, true);
  if (!y.ok()) return y.status();
  std::cout << device->name << " (" << device->description << ") computed " << *y << '\n';
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  const bool by_capability = argc > 1 && std::string(argv[1]) == "--with";
  if (by_capability ? argc != 3 : argc > 2) {
    std::cerr << "usage: select_device [NAME | --with CAPABILITY]\n";
    return 2;
  }
  const tenon::Status status =
      run_on(by_capability ? best_with(argv[2]) : tenon::find_device(argc > 1 ? argv[1] : "auto"));
  if (!status.ok()) std::cerr << "error: " << status << '\n';
  return status.ok() ? 0 : 1;
}
