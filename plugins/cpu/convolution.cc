#include <algorithm>

#include "plugins/cpu/packed_convolution.h"

namespace tenon::cpu {
namespace {

// Stands for the size of an axis until it is known. Only the choice of a weight layout sees it.
constexpr int64_t kTypicalSize = 32;

// The node's shapes, with typical values for what is not known yet.
ConvolutionShape shape_of(const Call& call) {
  ConvolutionShape shape{.source = to_sizes(call.input(0).dims()),
                         .result = to_sizes(call.output().dims()),
                         .weights = to_sizes(call.input(1).dims()),
                         .windows = Windows::of(call)};
  const int64_t groups = call.integer("groups");
  shape.source.front() = shape.result.front() = std::max<int64_t>(shape.source.front(), 1);
  shape.source.back() = shape.weights[1] * groups;
  Windows& windows = shape.windows;
  for (size_t i = 0; i < windows.strides.size(); ++i) {
    if (std::min({shape.source[i + 1], shape.result[i + 1] - 1, windows.low[i], windows.high[i]}) >=
        0)
      continue;
    windows.low[i] = windows.high[i] = 0;
    shape.result[i + 1] = kTypicalSize;
    shape.source[i + 1] = (kTypicalSize - 1) * windows.strides[i] +
                          (shape.weights[i + 2] - 1) * (windows.dilations[i] + 1) + 1;
  }
  if (groups > 1) {
    shape.weights[0] /= groups;
    shape.weights.insert(shape.weights.begin(), groups);
  }
  return shape;
}

class Convolution {
 public:
  static void accept(const Call& call) {
    if (call.input(0).rank() > 5) plugin::decline("more than 3 spatial axes");
    (void)Epilogue(call);
  }

  explicit Convolution(const Call& call)
      : packed_(call, Epilogue(call), shape_of(call), call.input(1).constant()) {}

  uint64_t copied_inputs() const { return packed_.copied_inputs(); }
  Launch bind(const Call& call) const { return packed_.bind(call, shape_of(call)); }

 private:
  PackedConvolution packed_;
};

}  // namespace

void add_convolution_kernels(Registrar& registrar) {
  for (const char* op : {"Conv", "FusedConv"}) {
    registrar.add_kernel<Convolution>({.op = op,
                                       .name = "onednn_convolution",
                                       .dtype = TENON_DT_FLOAT,
                                       .overwritable_inputs = 1 << kResidual});
  }
}

}  // namespace tenon::cpu
