// Shows what TF32 does to a product: 1.0001 has more digits than TF32 keeps.
//
//   tf32_precision [DEVICE]
//
// Without a device, it has the reference device emulate TF32.
#include <tenon/tenon.h>

#include <iomanip>
#include <iostream>

namespace {

constexpr int64_t kSize = 1024;

tenon::Status compare(const char* name) {
  const tenon::StatusOr<tenon::DeviceInfo> device = tenon::find_device(name);
  if (!device.ok()) return device.status();
  std::cout << device->name << (device->has("tf32") ? " has" : " has no") << " TF32\n";

  const tenon::StatusOr<tenon::Tensor> x = tenon::fill({kSize, kSize}, 1.0001);
  const tenon::StatusOr<tenon::Tensor> ones = tenon::ones({kSize, kSize});
  const tenon::StatusOr<tenon::DeviceScope> scope = tenon::device(name);
  if (!scope.ok()) return scope.status();
  // One function serves both runs: the setting reaches what has already been traced.
  const auto product = tenon::function(
      [](const tenon::Tensor& a, const tenon::Tensor& b) { return tenon::matmul(a, b); });
  for (const bool permitted : {true, false}) {
    tenon::config::enable_tensor_float_32_execution(permitted);
    const tenon::StatusOr<tenon::Tensor> y = product(x, ones);
    if (!y.ok()) return y.status();
    std::cout << (permitted ? "permitted: " : "forbidden: ") << std::fixed << std::setprecision(4)
              << y->values<float>()[0] << '\n';
  }
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2) {
    std::cerr << "usage: tf32_precision [DEVICE]\n";
    return 2;
  }
  tenon::Status status;
  if (argc == 1) status = tenon::config::set_plugin_option("reference.emulate_tf32", "1");
  if (status.ok()) status = compare(argc == 1 ? "REFERENCE" : argv[1]);
  if (!status.ok()) std::cerr << "error: " << status << '\n';
  return status.ok() ? 0 : 1;
}
