#include <algorithm>

#include "plugins/cpu/packed_convolution.h"
#include "plugins/cpu/products/product.h"
#include "plugins/cpu/products/winograd.h"
#include "plugins/cpu/products/with_weights.h"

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

// A long signal, convolved a piece at a time. For AVX-512, the time and memory that oneDNN takes to
// make a primitive grow with the length, and each sound has a new one. All pieces have one shape.
class Pieces {
 public:
  static bool suit(const ConvolutionShape& whole) {
    return whole.source.size() == 3 && whole.result[1] >= kMinPieces * kLength &&
           reach(whole) <= whole.source[1];
  }

  explicit Pieces(ConvolutionShape whole) : whole_(std::move(whole)), piece_(whole_) {
    piece_.source = {1, reach(whole_), whole_.source[2]};
    piece_.result = {1, kLength, whole_.result[2]};
    piece_.windows.low = piece_.windows.high = {0};
  }

  Launch bind(const Call& call, const PackedConvolution& packed) const {
    const PackedConvolution::Choice choice = packed.choose(call, piece_);
    const int64_t floats = plugin::product(piece_.source) + plugin::product(piece_.result);
    return choice.primitive.launch(
        [self = *this, weights = choice.weights](const Primitive& primitive, const Call& run) {
          Epilogue::seed_output(run);
          for (int64_t image = 0; image < self.whole_.source[0]; ++image) {
            for (int64_t first = 0; first < self.whole_.result[1]; first += kLength)
              self.convolve(primitive, run, weights, image, first);
          }
        },
        floats * sizeof(float));
  }

 private:
  static constexpr int64_t kLength = 1024;
  // The last piece is computed whole, however little of it is wanted.
  static constexpr int64_t kMinPieces = 4;

  // How many points of the source a piece reads.
  static int64_t reach(const ConvolutionShape& whole) {
    return (kLength - 1) * whole.windows.strides[0] +
           (whole.weights.back() - 1) * (whole.windows.dilations[0] + 1) + 1;
  }

  // A piece that passes an end of the source or of the result goes through scratch memory.
  void convolve(const Primitive& primitive, const Call& call, const dnnl::memory& weights,
                int64_t image, int64_t first) const {
    const int64_t length = whole_.source[1], inputs = whole_.source[2], outputs = whole_.result[2];
    const int64_t start = first * whole_.windows.strides[0] - whole_.windows.low[0];
    const int64_t begin = std::clamp<int64_t>(start, 0, length);
    const int64_t end = std::clamp<int64_t>(start + piece_.source[1], 0, length);
    const float* source = call.input(0).data<float>() + (image * length + begin) * inputs;
    float* const result =
        call.output().data<float>() + (image * whole_.result[1] + first) * outputs;
    auto* const spare_result = static_cast<float*>(primitive.end_of_scratch(call));
    float* const spare_source = spare_result + kLength * outputs;
    if (end - begin < piece_.source[1]) {
      std::fill_n(spare_source, piece_.source[1] * inputs, 0.0F);
      if (begin < end)
        std::copy_n(source, (end - begin) * inputs, spare_source + (begin - start) * inputs);
      source = spare_source;
    }
    const int64_t wanted = std::min(kLength, whole_.result[1] - first) * outputs;
    const bool is_short = wanted < kLength * outputs;
    if (is_short && call.input(kResidual))
      std::fill(std::copy_n(result, wanted, spare_result), spare_source, 0.0F);
    primitive.run(call, {{DNNL_ARG_SRC, source},
                         {DNNL_ARG_WEIGHTS, weights.get_data_handle()},
                         {DNNL_ARG_BIAS, address_of(call.input(kBias))},
                         {DNNL_ARG_DST, is_short ? spare_result : result}});
    if (is_short) std::copy_n(spare_result, wanted, result);
  }

  ConvolutionShape whole_;
  ConvolutionShape piece_;
};

class Convolution {
 public:
  static void accept(const Call& call) {
    if (call.input(0).rank() > 5) plugin::decline("more than 3 spatial axes");
    (void)Epilogue(call);
  }

  explicit Convolution(const Call& call) : packed_(call, shape_of(call)) {}

  uint64_t copied_inputs() const { return packed_.copied_inputs(); }
  Launch bind(const Call& call) const {
    const ConvolutionShape shape = shape_of(call);
    const bool is_cut = copied_inputs() != 0 && !packed_.is_bfloat16() && Pieces::suit(shape);
    return is_cut ? Pieces(shape).bind(call, packed_) : packed_.bind(call, shape);
  }

 private:
  PackedConvolution packed_;
};

struct PanelConvolution {
  static constexpr int64_t kFewestInGroup = 4;

  static void accept(const Call& call) {
    const Operand filters = call.input(1);
    if (filters.rank() > 4 || !filters.is_constant())
      plugin::decline("not constant weights over one or two axes");
    const int64_t groups = call.integer("groups");
    if (groups > 1 && filters.dim(0) / groups < kFewestInGroup)
      plugin::decline("the groups would leave most of a vector idle");
  }

  static PlainWeights weights(const Call& call) {
    const Operand filters = call.input(1);
    return {.columns = filters.dim(0),
            .channels = filters.dim(1),
            .taps = plugin::product(filters.dims().subspan(2)),
            .groups = call.integer("groups"),
            .columns_first = true};
  }

  static Launch bind(const Call& call, const Panels& panels) {
    return bind_product(call, panels, ImageWindows(call));
  }
};

struct WinogradConvolution : PanelConvolution {
  static void accept(const Call& call) {
    PanelConvolution::accept(call);
    if (!suits_winograd(call)) plugin::decline("not a plain 3x3 convolution with enough channels");
  }

  static Launch bind(const Call& call, const Panels& panels) { return bind_winograd(call, panels); }
};

}  // namespace

void add_convolution_kernels(Registrar& registrar) {
  for (const char* op : {"Conv", "FusedConv"}) {
    TenonKernel kernel{.op = op,
                       .name = "onednn_convolution",
                       .dtype = TENON_DT_FLOAT,
                       .overwritable_inputs = 1 << kResidual};
    registrar.add_kernel<Convolution>(kernel);
    kernel.name = "packed_convolution";
    kernel.priority = 2;
    registrar.add_kernel<WithWeights<PanelConvolution, Convolution>>(kernel);
    kernel.name = "winograd";
    kernel.priority = 3;
    registrar.add_kernel<WithWeights<WinogradConvolution, Convolution>>(kernel);
  }
}

}  // namespace tenon::cpu
