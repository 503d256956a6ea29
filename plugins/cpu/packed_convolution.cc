#include "plugins/cpu/packed_convolution.h"

#include <cstring>

#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

Layout plain_weights(const ConvolutionShape& shape) {
  return strided_layout(shape.weights, shape.weight_strides);
}

void convolve(const Primitive& primitive, const Call& call, const dnnl::memory& weights) {
  Epilogue::seed_output(call);
  primitive.run(call, {{DNNL_ARG_SRC, call.input(0).data()},
                       {DNNL_ARG_WEIGHTS, weights.get_data_handle()},
                       {DNNL_ARG_BIAS, address_of(call.input(kBias))},
                       {DNNL_ARG_DST, call.output().data()}});
}

}  // namespace

PackedConvolution::PackedConvolution(const Call& call, const ConvolutionShape& typical)
    : epilogue_(call), is_constant_(call.input(1).is_constant()) {
  if (!is_constant_) return;
  const ThreadScope threads(call);
  const Layout layout = describe(typical, any_layout(typical.weights)).weights_desc(0);
  packings_.push_back(reordered(plain_weights(typical), call.input(1).constant(), layout));
}

dnnl::primitive_desc PackedConvolution::describe(const ConvolutionShape& shape,
                                                 const Layout& weights) const {
  const Layout bias = epilogue_.has_bias() ? dense_layout({shape.result.back()}) : Layout();
  return describe_convolution(image_layout(shape.source), weights, bias, image_layout(shape.result),
                              shape.windows, epilogue_);
}

std::pair<dnnl::primitive_desc, dnnl::memory> PackedConvolution::choose(
    const ConvolutionShape& shape) const {
  const dnnl::primitive_desc best = describe(shape, any_layout(shape.weights));
  const std::lock_guard lock(mutex_);
  for (const dnnl::memory& packing : packings_) {
    if (packing.get_desc() == best.weights_desc(0)) return {best, packing};
  }
  for (const dnnl::memory& packing : packings_) {
    const dnnl::primitive_desc pinned = describe(shape, packing.get_desc());
    if (std::strcmp(pinned.impl_info_str(), best.impl_info_str()) == 0) return {pinned, packing};
  }
  packings_.push_back(
      reordered(packings_[0].get_desc(), packings_[0].get_data_handle(), best.weights_desc(0)));
  return {best, packings_.back()};
}

Launch PackedConvolution::bind(const Call& call, const ConvolutionShape& shape) const {
  const ThreadScope threads(call);
  if (is_constant_) {
    const auto chosen = choose(shape);
    return Primitive(chosen.first)
        .launch([weights = chosen.second](const Primitive& primitive, const Call& run) {
          convolve(primitive, run, weights);
        });
  }
  const dnnl::primitive_desc description = describe(shape, any_layout(shape.weights));
  return Primitive(description)
      .launch([from = plain_weights(shape), to = description.weights_desc(0)](
                  const Primitive& primitive, const Call& run) {
        const ThreadScope scope(run);
        convolve(primitive, run, reordered(from, run.input(1).data(), to));
      });
}

}  // namespace tenon::cpu
