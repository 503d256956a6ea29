#include <algorithm>

#include "plugins/cpu/denormals.h"
#include "plugins/cpu/packed_convolution.h"
#include "plugins/cpu/panel_matmul.h"
#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

// Up to this many rows the panel kernel measures faster than oneDNN's.
constexpr int64_t kMostPanelRows = 32;
constexpr int64_t kMinParallelProducts = 1 << 16;

Launch launch_panels(const Call& call, PanelKernel kernel, const float* weights) {
  const auto run = [kernel, weights, activation = Activation::of(call)](const Call& step) {
    const int64_t columns = step.output().dim(-1);
    const PanelMatMul job{.input = step.input(0).data<float>(),
                          .weights = weights,
                          .bias = static_cast<const float*>(address_of(step.input(kBias))),
                          .residual = static_cast<const float*>(address_of(step.input(kResidual))),
                          .output = step.output().data<float>(),
                          .rows = step.output().size() / columns,
                          .depth = step.input(0).dim(-1),
                          .columns = columns};
    const int threads =
        job.rows * job.depth * columns < kMinParallelProducts ? 1 : thread_count(step);
    parallel_for(threads, columns / kPanelMatMulStep,
                 [&](int /*thread*/, int64_t begin, int64_t end) {
                   const FlushDenormals flushing;
                   kernel(job, begin * kPanelMatMulStep, end * kPanelMatMulStep);
                   for (int64_t row = 0; row < job.rows; ++row) {
                     activate(activation, job.output + row * columns + begin * kPanelMatMulStep,
                              (end - begin) * kPanelMatMulStep);
                   }
                 });
  };
  return {.run = run, .algorithm = "panels"};
}

// Rows times a constant matrix, as a 1x1 convolution.
// oneDNN's matmul cannot keep packed weights at every version and instruction set; this can.
class PackedMatMul {
 public:
  static void accept(const Call& call) {
    if (!call.input(1).is_constant() || call.input(1).rank() != 2 || call.flag("transpose_a")) {
      plugin::decline("not rows times a constant matrix");
    }
    (void)Epilogue(call);
  }

  explicit PackedMatMul(const Call& call)
      : packed_(call, Epilogue(call), shape_of(call, kTypicalRows), call.input(1).constant()) {
    const Sizes sizes = shape_of(call, 1).weights;
    if (find_panel_kernel() != nullptr && sizes[0] % kPanelMatMulStep == 0) {
      panels_ = packed_.weights_in(
          {sizes, dnnl::memory::data_type::f32, dnnl::memory::format_tag::OIhw8i8o});
    }
  }

  uint64_t copied_inputs() const { return packed_.copied_inputs(); }
  Launch bind(const Call& call) const {
    const int64_t columns = call.output().dim(-1);
    const int64_t rows = call.output().size() / columns;
    if (panels_ != nullptr && rows <= kMostPanelRows)
      return launch_panels(call, find_panel_kernel(), panels_);
    return packed_.bind(call, shape_of(call, rows));
  }

 private:
  static constexpr int64_t kTypicalRows = 64;

  static ConvolutionShape shape_of(const Call& call, int64_t rows) {
    const bool transposed = call.flag("transpose_b");
    const int64_t depth = call.input(1).dim(transposed ? 1 : 0);
    const int64_t columns = call.input(1).dim(transposed ? 0 : 1);
    ConvolutionShape shape = ConvolutionShape::of_matmul(rows, depth, columns);
    if (!transposed) shape.weight_strides = {1, columns, 1, 1};
    return shape;
  }

  PackedConvolution packed_;
  const float* panels_ = nullptr;  // the same weights, if the panel kernel can use them
};

// The operand as `rank` axes, after its transpose.
Layout matrix_layout(const Operand& operand, int rank, bool transposed) {
  Sizes sizes = to_sizes(operand.dims());
  Sizes strides = to_sizes(operand.strides());
  if (transposed) {
    std::iter_swap(sizes.end() - 1, sizes.end() - 2);
    std::iter_swap(strides.end() - 1, strides.end() - 2);
  }
  sizes.insert(sizes.begin(), rank - operand.rank(), 1);
  strides.insert(strides.begin(), rank - operand.rank(), operand.size());
  return strided_layout(sizes, strides);
}

class MatMul {
 public:
  static void accept(const Call& call) {
    if (call.output().rank() > DNNL_MAX_NDIMS) plugin::decline("more than 12 axes");
    (void)Epilogue(call);
  }

  explicit MatMul(const Call& call) : epilogue_(call) {}

  Launch bind(const Call& call) const {
    const int rank = call.output().rank();
    Sizes bias(rank, 1);
    bias.back() = call.output().dim(-1);
    const Primitive primitive = Primitive::shared(call, [&] {
      return describe_matmul(matrix_layout(call.input(0), rank, call.flag("transpose_a")),
                             matrix_layout(call.input(1), rank, call.flag("transpose_b")),
                             epilogue_.has_bias() ? dense_layout(bias) : Layout(),
                             matrix_layout(call.output(), rank, false), epilogue_);
    });
    return primitive.launch([](const Primitive& self, const Call& run) {
      Epilogue::seed_output(run);
      self.run(run, {{DNNL_ARG_SRC, run.input(0).data()},
                     {DNNL_ARG_WEIGHTS, run.input(1).data()},
                     {DNNL_ARG_BIAS, address_of(run.input(kBias))},
                     {DNNL_ARG_DST, run.output().data()}});
    });
  }

 private:
  Epilogue epilogue_;
};

}  // namespace

void add_matmul_kernels(Registrar& registrar) {
  for (const char* op : {"MatMul", "FusedMatMul"}) {
    TenonKernel kernel{.op = op,
                       .name = "onednn_matmul",
                       .dtype = TENON_DT_FLOAT,
                       .overwritable_inputs = 1 << kResidual};
    registrar.add_kernel<MatMul>(kernel);
    kernel.name = "packed_matmul";
    kernel.priority = 1;
    registrar.add_kernel<PackedMatMul>(kernel);
  }
}

}  // namespace tenon::cpu
