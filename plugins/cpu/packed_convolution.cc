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

ConvolutionShape ConvolutionShape::of_matmul(int64_t rows, int64_t depth, int64_t columns) {
  return {.source = {1, 1, rows, depth},
          .result = {1, 1, rows, columns},
          .weights = {columns, depth, 1, 1},
          .windows = {{1, 1}, {0, 0}, {0, 0}, {0, 0}}};
}

PackedConvolution::PackedConvolution(const Call& call, const Epilogue& epilogue,
                                     const ConvolutionShape& typical, const void* weights)
    : epilogue_(epilogue), is_constant_(weights != nullptr) {
  if (!is_constant_) return;
  const ThreadScope threads(call);
  const Layout layout = describe(typical, any_layout(typical.weights)).weights_desc(0);
  packings_.push_back(reordered(plain_weights(typical), weights, layout));
}

dnnl::primitive_desc PackedConvolution::describe(const ConvolutionShape& shape,
                                                 const Layout& weights) const {
  const Layout bias = epilogue_.has_bias() ? dense_layout({shape.result.back()}) : Layout();
  return describe_convolution(image_layout(shape.source), weights, bias, image_layout(shape.result),
                              shape.windows, epilogue_);
}

Primitive PackedConvolution::fastest(const Call& call, const ConvolutionShape& shape) const {
  return Primitive::shared(
      call, [&] { return describe(shape, any_layout(shape.weights)); }, shape.weights);
}

const float* PackedConvolution::weights_in(const Layout& layout) const {
  const std::lock_guard lock(mutex_);
  for (const dnnl::memory& packing : packings_) {
    if (packing.get_desc() == layout) return static_cast<const float*>(packing.get_data_handle());
  }
  return nullptr;
}

PackedConvolution::Choice PackedConvolution::choose(const Call& call,
                                                    const ConvolutionShape& shape) const {
  const Primitive best = fastest(call, shape);
  const Layout wanted = best.description().weights_desc(0);
  const std::lock_guard lock(mutex_);
  for (const dnnl::memory& packing : packings_) {
    if (packing.get_desc() == wanted) return {best, packing};
  }
  const ThreadScope threads(call);
  for (const dnnl::memory& packing : packings_) {
    const dnnl::primitive_desc pinned = describe(shape, packing.get_desc());
    if (std::strcmp(pinned.impl_info_str(), best.description().impl_info_str()) == 0)
      return {Primitive(pinned), packing};
  }
  // Between blocks that do not divide one another, oneDNN has only its reference loop.
  const Layout plain = plain_weights(shape);
  const dnnl::memory unpacked =
      reordered(packings_[0].get_desc(), packings_[0].get_data_handle(), plain);
  packings_.push_back(reordered(plain, unpacked.get_data_handle(), wanted));
  return {best, packings_.back()};
}

Launch PackedConvolution::bind(const Call& call, const ConvolutionShape& shape) const {
  if (is_constant_) {
    const Choice choice = choose(call, shape);
    return choice.primitive.launch(
        [weights = choice.weights](const Primitive& primitive, const Call& run) {
          convolve(primitive, run, weights);
        });
  }
  return fastest(call, shape)
      .launch([from = plain_weights(shape)](const Primitive& primitive, const Call& run) {
        const ThreadScope scope(run);
        convolve(primitive, run,
                 reordered(from, run.input(1).data(), primitive.description().weights_desc(0)));
      });
}

}  // namespace tenon::cpu
