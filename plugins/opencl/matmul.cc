// MatMul, through CLBlast.
#include <clblast_c.h>

#include <algorithm>

#include "plugins/opencl/device.h"
#include "plugins/opencl/kernels.h"
#include "tenon/plugin/batches.h"
#include "tenon/plugin/scalar.h"

namespace tenon::opencl {
namespace {

using plugin::Batches;
using plugin::Call;
using plugin::Operand;

struct Blas {
  plugin::Library library{"libclblast.so.1", "install CLBlast"};
  TENON_LIBRARY_FUNCTION(CLBlastDgemm);
  TENON_LIBRARY_FUNCTION(CLBlastDgemmStridedBatched);
  TENON_LIBRARY_FUNCTION(CLBlastSgemm);
  TENON_LIBRARY_FUNCTION(CLBlastSgemmStridedBatched);
};

const Blas& blas() {
  static const auto* const loaded = new Blas;
  return *loaded;
}

// CLBlast has another routine for batches of large matrices, which ignores the offsets and strides
// of those that need no padding. None of its tunings takes it below this many multiplications.
constexpr double kLeastUnsafeProduct = 128 * 128 * 128;
// A batch is the third dimension of a launch, which some drivers limit.
constexpr int64_t kLargestBatch = 65535;

cl_mem buffer_of(const Operand& operand) { return static_cast<cl_mem>(operand.memory().handle); }
size_t element_size(const Operand& operand) { return plugin::bit_width(operand.dtype()) / 8; }

// Where the operand starts in its buffer, in elements.
int64_t start_of(const Operand& operand) {
  const auto start = static_cast<int64_t>(operand.memory().offset / element_size(operand));
  if (start + operand.size() > plugin::kMaxBlasExtent) {
    throw plugin::Error(
        TENON_RESOURCE_EXHAUSTED,
        "an operand ends past the 2^31 elements of a buffer that CLBlast can reach");
  }
  return start;
}

template <typename Single, typename Batched>
void multiply(const Batches& batches, const Call& call, Single single, Batched batched) {
  const Operand a = call.input(0);
  const Operand b = call.input(1);
  const Operand out = call.output();
  const auto order = [](bool flag) { return flag ? CLBlastTransposeYes : CLBlastTransposeNo; };
  const plugin::BatchOffsets origin{start_of(a), start_of(b), start_of(out)};
  const auto& [count, stride] = batches.strided;
  cl_command_queue queue = queue_of(call);
  const auto product = [&](auto function, auto... operands) {
    check(function(CLBlastLayoutRowMajor, order(batches.transpose_a), order(batches.transpose_b),
                   batches.rows, batches.columns, batches.depth, 1, operands..., &queue, nullptr),
          "multiply with CLBlast");
  };
  for (int64_t index = 0; index < batches.num_calls(); ++index) {
    for (int64_t first = 0; first < count; first += kLargestBatch) {
      const plugin::BatchOffsets at = origin + batches.start_of(index) + stride * first;
      if (count == 1) {
        product(single, buffer_of(a), at.a, a.dim(-1), buffer_of(b), at.b, b.dim(-1), 0,
                buffer_of(out), at.out, out.dim(-1));
      } else {
        product(batched, buffer_of(a), at.a, a.dim(-1), stride.a, buffer_of(b), at.b, b.dim(-1),
                stride.b, 0, buffer_of(out), at.out, out.dim(-1), stride.out,
                std::min(count - first, kLargestBatch));
      }
    }
  }
}

void fill_with_zeros(const Call& call) {
  const Operand out = call.output();
  const cl_uint zero = 0;
  check(api().clEnqueueFillBuffer(queue_of(call), buffer_of(out), &zero, sizeof zero,
                                  out.memory().offset, out.size() * element_size(out), 0, nullptr,
                                  nullptr),
        "clear the result");
}

class MatMul {
 public:
  static void accept(const Call& call) {
    const TenonDType dtype = call.output().dtype();
    if (dtype != TENON_DT_FLOAT && dtype != TENON_DT_DOUBLE) plugin::decline_type(dtype);
    if (dtype == TENON_DT_DOUBLE && !Device::of(call).target().has_double)
      plugin::decline("the device has no float64");
  }

  explicit MatMul(const Call& /*call*/) : blas_(blas()) {}

  plugin::Launch bind(const Call& call) const {
    Batches batches = Batches::of(call);
    if (batches.depth == 0) return {.run = fill_with_zeros, .algorithm = "zeros"};
    if (static_cast<double>(batches.rows * batches.columns) * batches.depth >= kLeastUnsafeProduct)
      batches = batches.unbatched();
    return {.run = [this, batches](const Call& step) { run(batches, step); },
            .algorithm = batches.description()};
  }

 private:
  void run(const Batches& batches, const Call& call) const {
    (void)api();  // which refuses a forked child
    if (call.output().dtype() == TENON_DT_FLOAT) {
      multiply(batches, call, blas_.CLBlastSgemm, blas_.CLBlastSgemmStridedBatched);
    } else {
      multiply(batches, call, blas_.CLBlastDgemm, blas_.CLBlastDgemmStridedBatched);
    }
  }

  const Blas& blas_;
};

}  // namespace

void add_matmul_kernel(plugin::Registrar& registrar) {
  registrar.add_kernel<MatMul>(
      {.op = "MatMul", .name = "clblast_matmul", .flags = TENON_KERNEL_EMPTY_INPUTS});
}

}  // namespace tenon::opencl
