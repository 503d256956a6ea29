// MatMul and FusedMatMul.
#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "plugins/cuda/epilogue.h"
#include "plugins/cuda/gemm.h"
#include "plugins/cuda/kernels.h"
#include "plugins/cuda/queue.h"
#include "tenon/plugin/scalar.h"

namespace tenon::cuda {
namespace {

using plugin::Call;
using plugin::decline;
using plugin::kMaxBlasExtent;

constexpr int kFirstMajorVersionWithBFloat16 = 8;

void expect_extents_to_fit(const Call& call) {
  for (const int input : {0, 1}) {
    if (std::max(call.input(input).dim(-1), call.input(input).dim(-2)) > kMaxBlasExtent) {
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
    expect_at_most_relu(call);
    expect_extents_to_fit(call);
  }

  explicit MatMul(const Call& call) : has_relu_(activation_of(call) == "Relu") {}

  plugin::Launch bind(const Call& call) const {
    expect_extents_to_fit(call);
    Device& device = Device::of(call);
    const DeviceScope scope(device.index());
    // In 16 bits the library's Relu turns NaN into 0.
    const bool needs_own_relu = has_relu_ && plugin::bit_width(call.output().dtype()) == 16;
    const auto gemm = std::make_shared<const Gemm>(
        device, GemmProblem{.dtype = call.output().dtype(),
                            .batches = Batches::of(call),
                            .has_bias = static_cast<bool>(call.input(kBias)),
                            .has_relu = has_relu_ && !needs_own_relu,
                            .allow_tf32 = call.settings().tf32 != 0});
    std::optional<Epilogue> epilogue;
    if (needs_own_relu || ((call.input(kBias) || has_relu_) && !gemm->has_epilogue()))
      epilogue.emplace(call, has_relu_);
    return {.run = [gemm, epilogue](const Call& step) { run(*gemm, epilogue, step); },
            .scratch_size = gemm->workspace_size(),
            .algorithm = gemm->batches().description() + (epilogue ? ", then its epilogue" : ""),
            .precision = gemm->uses_tf32() ? "tf32" : ""};
  }

 private:
  static void run(const Gemm& gemm, const std::optional<Epilogue>& epilogue, const Call& call) {
    cudaStream_t stream = Queue::of(call).stream();
    const DeviceScope scope(Device::of(call).index());
    gemm.enqueue({.a = address_of(call.input(0)),
                  .b = address_of(call.input(1)),
                  .bias = address_of(call.input(kBias)),
                  .residual = address_of(call.input(kResidual)),
                  .out = address_of(call.output()),
                  .workspace = device_address(call.scratch_memory())},
                 stream);
    if (!epilogue) return;
    const char* const bias = gemm.has_epilogue() ? nullptr : address_of(call.input(kBias));
    epilogue->enqueue(address_of(call.output()), bias, stream);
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
