// Swaps the weights of a low-rank adapter without reloading anything.
//
//   guarantee_const [DEVICE]
//
// The layer merges the adapter into the base weights on every call, or so it reads. Since all three
// are guaranteed, the merge is done, and its result packed, only when one of them is a new tensor.
#include <tenon/tenon.h>

#include <chrono>
#include <iostream>

namespace {

using tenon::guarantee_const;
using tenon::matmul;
using tenon::StatusOr;
using tenon::Tensor;

constexpr int64_t kWidth = 1024;
constexpr int64_t kRank = 8;

StatusOr<Tensor> adapted_layer(const Tensor& x, const Tensor& base, const Tensor& down,
                               const Tensor& up) {
  const auto update = matmul(guarantee_const(down, "down"), guarantee_const(up, "up"));
  return matmul(x, guarantee_const(base, "base") + update);
}

tenon::Status swap_adapters(const char* device) {
  const auto x = tenon::ones({1, kWidth});
  const auto base = tenon::fill({kWidth, kWidth}, 1.0 / kWidth);
  const auto down = tenon::fill({kWidth, kRank}, 1.0 / kWidth);

  const auto layer = tenon::function(adapted_layer);
  for (const double strength : {1.0, 2.0}) {
    const auto up = tenon::fill({kRank, kWidth}, strength / kRank);
    const StatusOr<tenon::DeviceScope> scope = tenon::device(device);
    if (!scope.ok()) return scope.status();
    for (const char* call : {"first call", "next call"}) {
      const auto start = std::chrono::steady_clock::now();
      const StatusOr<Tensor> y = layer(x, base, down, up);
      const std::chrono::duration<double, std::milli> time =
          std::chrono::steady_clock::now() - start;
      if (!y.ok()) return y.status();
      std::cout << "adapter " << strength << ", " << call << ": y = " << y->values<float>()[0]
                << " in " << time.count() << " ms\n";
    }
  }
  std::cout << "traces: " << layer.tracing_count() << '\n';
  return absl::OkStatus();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2) {
    std::cerr << "usage: guarantee_const [DEVICE]\n";
    return 2;
  }
  const tenon::Status status = swap_adapters(argc == 2 ? argv[1] : "auto");
  if (!status.ok()) std::cerr << "error: " << status << '\n';
  return status.ok() ? 0 : 1;
}
