#include <algorithm>

#include "plugins/cpu/packed_convolution.h"
#include "plugins/cpu/products/product.h"
#include "plugins/cpu/products/with_weights.h"

namespace tenon::cpu {
namespace {

// Rows times a constant matrix.
struct PanelMatMul {
  static void accept(const Call& call) {
    if (!call.input(1).is_constant() || call.input(1).rank() != 2 || call.flag("transpose_a"))
      plugin::decline("not rows times a constant matrix");
  }

  static PlainWeights weights(const Call& call) {
    const bool transposed = call.flag("transpose_b");
    return {.columns = call.input(1).dim(transposed ? 0 : 1),
            .channels = call.input(1).dim(transposed ? 1 : 0),
            .columns_first = transposed};
  }

  static Launch bind(const Call& call, const Panels& panels) { return bind_product(call, panels); }
};

// The same, as a 1x1 convolution. oneDNN's matmul cannot keep packed weights at every version and
// instruction set; this can.
class MatMulAsConvolution {
 public:
  explicit MatMulAsConvolution(const Call& call) : packed_(call, shape_of(call, kTypicalRows)) {}

  Launch bind(const Call& call) const {
    return packed_.bind(call, shape_of(call, call.output().size() / call.output().dim(-1)));
  }

 private:
  static constexpr int64_t kTypicalRows = 64;

  static ConvolutionShape shape_of(const Call& call, int64_t rows) {
    const PlainWeights plain = PanelMatMul::weights(call);
    return {.source = {1, 1, rows, plain.channels},
            .result = {1, 1, rows, plain.columns},
            .weights = {plain.columns, plain.channels, 1, 1},
            .weight_strides = plain.columns_first ? Sizes() : Sizes{1, plain.columns, 1, 1},
            .windows = {{1, 1}, {0, 0}, {0, 0}, {0, 0}}};
  }

  PackedConvolution packed_;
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
    registrar.add_kernel<WithWeights<PanelMatMul, MatMulAsConvolution>>(kernel);
  }
}

}  // namespace tenon::cpu
