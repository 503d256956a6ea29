// Measures the error of the CPU's Exp, Log, Tanh and Erf on every float32, compiled and not,
// against the C library in double precision. It takes minutes.
#include <tenon/tenon.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdio>

#include "core/error.h"

namespace {

using tenon::Tensor;
using tenon::unwrap;

constexpr int64_t kChunk = 1 << 16;

// Infinite if only one of them is NaN or infinite.
double ulps(float actual, double exact) {
  const auto rounded = static_cast<float>(exact);
  if (actual == rounded && !std::isfinite(actual)) return 0;
  if (std::isnan(actual) && std::isnan(rounded)) return 0;
  if (!std::isfinite(actual) || !std::isfinite(rounded)) return INFINITY;
  const float binade = std::bit_cast<float>(std::bit_cast<uint32_t>(rounded) & 0x7f800000U);
  return std::abs(actual - exact) / std::max(binade, FLT_MIN) * 0x1p23;
}

void measure(const char* name, tenon::StatusOr<Tensor> (*op)(const tenon::TensorLike&),
             double (*exact)(double)) {
  const auto body = [op](const Tensor& x) { return op(x); };
  const std::array functions = {tenon::function(body, true), tenon::function(body, false)};
  std::array<double, 2> worst{};
  const Tensor x = unwrap(Tensor::allocate(tenon::float32, {kChunk}));
  const std::span<float> values = x.values<float>();
  for (int64_t first = 0; first < int64_t{1} << 32; first += kChunk) {
    for (int64_t i = 0; i < kChunk; ++i)
      values[i] = std::bit_cast<float>(static_cast<uint32_t>(first + i));
    const std::array results = {unwrap(functions[0](x)), unwrap(functions[1](x))};
    const std::array actual = {results[0].values<float>(), results[1].values<float>()};
    for (int64_t i = 0; i < kChunk; ++i) {
      const double expected = exact(values[i]);
      for (const int way : {0, 1})
        worst[way] = std::max(worst[way], ulps(actual[way][i], expected));
    }
  }
  std::printf("| %s | %.2f | %.2f |\n", name, worst[0], worst[1]);
  std::fflush(stdout);
}

}  // namespace

int main() {
  const tenon::Status status = tenon::catching([] {
    tenon::config::set_intra_op_threads(1);
    const tenon::DeviceScope scope = unwrap(tenon::device("CPU"));
    std::puts("| Op | Compiled | Not compiled |\n|---|---|---|");
    measure("Exp", tenon::exp, std::exp);
    measure("Log", tenon::log, std::log);
    measure("Tanh", tenon::tanh, std::tanh);
    measure("Erf", tenon::erf, std::erf);
  });
  if (!status.ok()) std::fprintf(stderr, "error: %s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
