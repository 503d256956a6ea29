#include "plugins/cpu/packed_convolution.h"

#include <cstring>

#include "plugins/cpu/routines.h"
#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

Layout plain_weights(const ConvolutionShape& shape) {
  return strided_layout(shape.weights, shape.weight_strides);
}

void convolve(const Primitive& primitive, const Call& call, const void* source,
              const dnnl::memory& weights) {
  Epilogue::seed_output(call);
  primitive.run(call, {{DNNL_ARG_SRC, source},
                       {DNNL_ARG_WEIGHTS, weights.get_data_handle()},
                       {DNNL_ARG_BIAS, address_of(call.input(kBias))},
                       {DNNL_ARG_DST, call.output().data()}});
}

Launch launch_bfloat16(const Call& call, const PackedConvolution::Choice& choice) {
  Launch launch = choice.primitive.launch(
      [weights = choice.weights](const Primitive& primitive, const Call& run) {
        const float* values = run.input(0).data<float>();
        auto* rounded = static_cast<uint16_t*>(primitive.end_of_scratch(run));
        parallel_for(thread_count(run), run.input(0).size(),
                     [&](int /*thread*/, int64_t begin, int64_t end) {
                       round_to_bfloat16(values + begin, end - begin, rounded + begin);
                     });
        convolve(primitive, run, rounded, weights);
      },
      call.input(0).size() * sizeof(uint16_t));
  launch.precision = "bfloat16";
  return launch;
}

}  // namespace

PackedConvolution::PackedConvolution(const Call& call, const ConvolutionShape& typical)
    : epilogue_(call), is_constant_(call.input(1).constant() != nullptr), type_(ElementType::f32) {
  if (!is_constant_) return;
  const int64_t channels = typical.weights[typical.weights.size() - typical.source.size() + 1];
  if (gains_from_bfloat16(call, channels)) type_ = ElementType::bf16;
  const ThreadScope threads(call);
  const Layout layout = describe(typical, any_layout(typical.weights, type_)).weights_desc(0);
  packings_.push_back(reordered(plain_weights(typical), call.input(1).constant(), layout));
}

dnnl::primitive_desc PackedConvolution::describe(const ConvolutionShape& shape,
                                                 const Layout& weights) const {
  const Layout bias = epilogue_.has_bias() ? dense_layout({shape.result.back()}) : Layout();
  return describe_convolution(image_layout(shape.source, type_), weights, bias,
                              image_layout(shape.result), shape.windows, epilogue_);
}

Primitive PackedConvolution::fastest(const Call& call, const ConvolutionShape& shape) const {
  Sizes variant = shape.weights;
  // A piece of a long signal has other sizes than its node.
  variant.insert(variant.end(), shape.result.begin(), shape.result.end());
  variant.insert(variant.end(), shape.source.begin(), shape.source.end());
  variant.push_back(static_cast<int64_t>(type_));
  return Primitive::shared(
      call, [&] { return describe(shape, any_layout(shape.weights, type_)); }, variant);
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
    if (is_bfloat16()) return launch_bfloat16(call, choice);
    return choice.primitive.launch(
        [weights = choice.weights](const Primitive& primitive, const Call& run) {
          convolve(primitive, run, run.input(0).data(), weights);
        });
  }
  return fastest(call, shape)
      .launch([from = plain_weights(shape)](const Primitive& primitive, const Call& run) {
        const ThreadScope scope(run);
        convolve(primitive, run, run.input(0).data(),
                 reordered(from, run.input(1).data(), primitive.description().weights_desc(0)));
      });
}

}  // namespace tenon::cpu
