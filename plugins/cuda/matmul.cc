// MatMul and FusedMatMul.
#include <algorithm>
#include <memory>
#include <string>

#include "plugins/cuda/gemm.h"
#include "plugins/cuda/kernels.h"

namespace tenon::cuda {
namespace {

using plugin::Call;
using plugin::decline;
using plugin::kMaxExtent;

// The optional inputs of FusedMatMul.
constexpr int kBias = 2;
constexpr int kResidual = 3;

constexpr int kFirstMajorVersionWithBFloat16 = 8;

std::string_view activation_of(const Call& call) {
  return call.has_attr("activation") ? call.text("activation") : "";
}

char* address_of(const plugin::Operand& operand) {
  return operand ? device_address(operand.memory()) : nullptr;
}

void expect_extents_to_fit(const Call& call) {
  for (const int input : {0, 1}) {
    if (std::max(call.input(input).dim(-1), call.input(input).dim(-2)) > kMaxExtent) {
      decline("a matrix has 2^31 rows or columns, or more");
    }
  }
}

class MatMul {
 public:
  static void accept(const Call& call) {
    const TenonDType dtype = call.output().dtype();
    if (!gemm_type(dtype)) plugin::decline_type(dtype);
    if (dtype == TENON_DT_BFLOAT16 &&
        Device::of(call).major_version() < kFirstMajorVersionWithBFloat16) {
      decline("bfloat16 needs compute capability 8.0");
    }
    // The library's only other activation is the tanh form of GELU, which is not Gelu.
    const std::string_view activation = activation_of(call);
    if (!activation.empty() && activation != "Relu") {
      decline("no epilogue for " + std::string(activation));
    }
    expect_extents_to_fit(call);
  }

  explicit MatMul(const Call& call) : has_relu_(activation_of(call) == "Relu") {}

  plugin::Launch bind(const Call& call) const {
    expect_extents_to_fit(call);
    Device& device = Device::of(call);
    const DeviceScope scope(device.index());
    const auto gemm = std::make_shared<const Gemm>(
        device, GemmProblem{.dtype = call.output().dtype(),
                            .batches = Batches::of(call),
                            .has_bias = static_cast<bool>(call.input(kBias)),
                            .has_relu = has_relu_,
                            .allow_tf32 = TENON_HAS(TenonSettings, &call.settings(), tf32) &&
                                          call.settings().tf32 != 0});
    return {.run = [gemm](const Call& step) { run(*gemm, step); },
            .scratch_size = gemm->workspace_size(),
            .algorithm = gemm->batches().description(),
            .precision = gemm->uses_tf32() ? "tf32" : ""};
  }

 private:
  static void run(const Gemm& gemm, const Call& call) {
    const DeviceScope scope(Device::of(call).index());
    gemm.enqueue({.a = address_of(call.input(0)),
                  .b = address_of(call.input(1)),
                  .bias = address_of(call.input(kBias)),
                  .residual = address_of(call.input(kResidual)),
                  .out = address_of(call.output()),
                  .workspace = device_address(call.raw().scratch)},
                 stream_of(call));
  }

  bool has_relu_;
};

}  // namespace

void add_matmul_kernels(plugin::Registrar& registrar) {
  for (const char* op : {"MatMul", "FusedMatMul"}) {
    registrar.add_kernel<MatMul>({.op = op,
                                  .name = "cublaslt_matmul",
                                  .flags = TENON_KERNEL_USES_TF32,
                                  .overwritable_inputs = 1 << kResidual});
  }
}

}  // namespace tenon::cuda
