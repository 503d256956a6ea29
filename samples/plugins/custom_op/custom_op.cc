// Defines an op, which an ONNX model calls as SwiGlu in the domain com.example. It splits the last
// axis into halves a and b, and gives a * b * sigmoid(beta * b).
#include <algorithm>
#include <cmath>

#include "tenon/plugin/registrar.h"

namespace {

using tenon::plugin::Call;
using tenon::plugin::Error;
using tenon::plugin::Node;
using tenon::plugin::Operand;

constexpr const char* kName = "com.example.SwiGlu";
constexpr double kDefaultBeta = 1;
constexpr TenonAttr kBeta{
    .name = "beta", .type = TENON_ATTR_FLOAT, .count = 1, .values = &kDefaultBeta};

// The leading dimensions are only copied, so they may be unknown: one program serves any batch. If
// the last one is unknown, half of it means nothing, and the host asks again with its real size.
void infer(const Node& node, std::span<TenonType> outputs) {
  const Operand x = node.input(0);
  if (x.rank() == 0 || x.dim(-1) % 2 != 0)
    throw Error(TENON_INVALID_ARGUMENT, "the last axis must have an even size");
  TenonType& y = outputs[0];
  y.dtype = x.dtype();
  y.rank = x.rank();
  std::ranges::copy(x.dims(), y.dims);
  y.dims[y.rank - 1] /= 2;
}

void run(const Call& call) {
  const auto beta = static_cast<float>(call.real("beta"));
  const int64_t half = call.output().dim(-1);
  for (int64_t row = 0; row < call.output().size() / half; ++row) {
    const float* a = call.input(0).data<float>() + 2 * half * row;
    const float* b = a + half;
    float* y = call.output().data<float>() + half * row;
    for (int64_t i = 0; i < half; ++i) y[i] = a[i] * b[i] / (1 + std::exp(-beta * b[i]));
  }
}

}  // namespace

TenonCode tenon_plugin_init(const TenonHost* host, TenonError* error) {
  return tenon::plugin::guard(error, [&] {
    tenon::plugin::Registrar registrar(host, {.name = "custom_op", .version = "1.0"});
    registrar.add_op<infer>(
        {.name = kName, .num_inputs = 1, .num_outputs = 1, .num_attrs = 1, .attrs = &kBeta});
    // The plugin adds no device, so the kernel belongs to the host's.
    registrar.add_function<run>({.op = kName, .name = "swiglu", .dtype = TENON_DT_FLOAT});
  });
}
