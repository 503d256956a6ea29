#include "plugins/cpu/onednn.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "plugins/cpu/instruction_set.h"
#include "plugins/cpu/threads.h"

namespace tenon::cpu {
namespace {

using dnnl::algorithm;

constexpr auto kFloat = dnnl::memory::data_type::f32;
constexpr auto kInference = dnnl::prop_kind::forward_inference;

Sizes dims_of(const Layout& layout) {
#if DNNL_VERSION_MAJOR >= 3
  return layout.get_dims();
#else
  return layout.dims();
#endif
}

ElementType type_of(const Layout& layout) {
#if DNNL_VERSION_MAJOR >= 3
  return layout.get_data_type();
#else
  return layout.data_type();
#endif
}

// Whether some window has no tap in the image. The spatial axes are the last of each operand.
bool has_empty_window(const Sizes& source, const Sizes& weights, const Sizes& result,
                      const Windows& windows) {
  for (size_t i = 0; i < windows.strides.size(); ++i) {
    const int64_t taps = weights[weights.size() - windows.strides.size() + i];
    const int64_t step = windows.dilations[i] + 1;
    for (int64_t position = 0; position < result[i + 2]; ++position) {
      const int64_t start = position * windows.strides[i] - windows.low[i];
      const int64_t first_tap = start >= 0 ? 0 : (step - 1 - start) / step;
      if (first_tap >= taps || start + first_tap * step >= source[i + 2]) return true;
    }
  }
  return false;
}

// Weights [groups, O, I, window...], stored as [window..., I, groups, O]. The groups may be absent.
Layout im2col_layout(const Sizes& weights, ElementType type, size_t spatial) {
  Sizes strides(weights.size());
  int64_t stride = 1;
  const auto place = [&](size_t axis) {
    strides[axis] = std::exchange(stride, stride * weights[axis]);
  };
  const size_t inputs = weights.size() - spatial - 1;
  for (size_t axis = inputs; axis-- > 0;) place(axis);
  place(inputs);
  for (size_t axis = weights.size() - 1; axis > inputs; --axis) place(axis);
  return {weights, type, strides};
}

dnnl::primitive_attr base_attributes() {
  dnnl::primitive_attr attributes;
  // With the library's own scratch memory, a primitive is tied to the thread that made it.
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  // Otherwise an environment variable could lower the precision.
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return attributes;
}

algorithm algorithm_of(Activation::Kind kind) {
  switch (kind) {
    case Activation::kRelu:
      return algorithm::eltwise_relu;
    case Activation::kClip:
      return algorithm::eltwise_clip;
    case Activation::kGelu:
      return algorithm::eltwise_gelu_erf;
    case Activation::kGeluTanh:
      return algorithm::eltwise_gelu_tanh;
    case Activation::kSigmoid:
      return algorithm::eltwise_logistic;
    case Activation::kSwish:
      return algorithm::eltwise_swish;
    case Activation::kTanh:
      return algorithm::eltwise_tanh;
    case Activation::kNone:
      break;
  }
  return algorithm::undef;
}

// Version 2 takes an operation's arguments through a separate descriptor.
template <typename Operation, typename... Arguments>
dnnl::primitive_desc describe(const dnnl::primitive_attr& attributes,
                              const Arguments&... arguments) {
#if DNNL_VERSION_MAJOR >= 3
  return typename Operation::primitive_desc(engine(), arguments..., attributes);
#else
  return typename Operation::primitive_desc(typename Operation::desc(arguments...), attributes,
                                            engine());
#endif
}

}  // namespace

const dnnl::engine& engine() {
  // Never destroyed, so that models may outlive main.
  static const auto* const instance = new dnnl::engine(dnnl::engine::kind::cpu, 0);
  return *instance;
}

dnnl::memory wrap(const Layout& layout, const void* data) {
  return {layout, engine(), const_cast<void*>(data)};
}

std::string onednn_version() {
  const dnnl_version_t* version = dnnl_version();
  return "oneDNN " + std::to_string(version->major) + "." + std::to_string(version->minor) + "." +
         std::to_string(version->patch);
}

bool has_bfloat16() {
  // Each later set has the bits of those that it includes.
  constexpr auto kWanted = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_bf16);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & kWanted) == kWanted &&
         chosen_instruction_set() == InstructionSet::kAvx512;
}

bool gains_from_bfloat16(const Call& call, int64_t channels) {
  constexpr int64_t kFewestChannels = 32;
  return call.settings().precision == TENON_DT_BFLOAT16 && channels >= kFewestChannels &&
         has_bfloat16();
}

Layout strided_layout(const Sizes& sizes, const Sizes& strides) { return {sizes, kFloat, strides}; }

Layout dense_layout(const Sizes& sizes) { return strided_layout(sizes, {}); }

Layout any_layout(const Sizes& sizes, ElementType type) {
  return {sizes, type, dnnl::memory::format_tag::any};
}

Layout image_layout(plugin::Dims dims, ElementType type) {
  using Tag = dnnl::memory::format_tag;
  Sizes sizes = to_sizes(dims);
  std::rotate(sizes.begin() + 1, sizes.end() - 1, sizes.end());
  return {sizes, type, std::array{Tag::nwc, Tag::nhwc, Tag::ndhwc}.at(sizes.size() - 3)};
}

Windows Windows::of(const Call& call) {
  Windows windows{to_sizes(call.integers("strides")), to_sizes(call.integers("dilations")),
                  to_sizes(call.integers("low")), to_sizes(call.integers("high"))};
  for (auto& dilation : windows.dilations) --dilation;
  return windows;
}

Epilogue::Epilogue(const Call& call)
    : has_bias_(call.input(kBias)),
      has_residual_(call.input(kResidual)),
      activation_(Activation::of(call)) {}

dnnl::primitive_attr Epilogue::attributes() const {
  dnnl::post_ops stages;
  if (has_residual_) stages.append_sum(1);
  if (activation_.kind != Activation::kNone) {
    const bool clips = activation_.kind == Activation::kClip;
    const float slope = activation_.kind == Activation::kSwish ? 1 : 0;
    const float alpha = clips ? activation_.low : slope;
    const float beta = clips ? activation_.high : 0;
#if DNNL_VERSION_MAJOR >= 3
    stages.append_eltwise(algorithm_of(activation_.kind), alpha, beta);
#else
    stages.append_eltwise(1, algorithm_of(activation_.kind), alpha, beta);
#endif
  }
  dnnl::primitive_attr attributes = base_attributes();
  attributes.set_post_ops(stages);
  return attributes;
}

void Epilogue::seed_output(const Call& call) {
  const auto* residual = static_cast<const float*>(address_of(call.input(kResidual)));
  auto* output = call.output().data<float>();
  if (residual == nullptr || residual == output) return;
  parallel_for(thread_count(call), call.output().size(),
               [&](int /*thread*/, int64_t begin, int64_t end) {
                 std::copy(residual + begin, residual + end, output + begin);
               });
}

dnnl::primitive_desc describe_convolution(const Layout& source, const Layout& weights,
                                          const Layout& bias, const Layout& result,
                                          const Windows& windows, const Epilogue& epilogue) {
  const auto with_weights = [&](const Layout& layout) {
    return describe<dnnl::convolution_forward>(
        epilogue.attributes(), kInference, algorithm::convolution_direct, source, layout, bias,
        result, windows.strides, windows.dilations, windows.low, windows.high);
  };
  dnnl::primitive_desc best = with_weights(weights);
  const Sizes sizes = dims_of(weights);
  // The brgemm kernels of oneDNN 2.6 give wrong results for an empty window. They do not take the
  // layout of its im2col kernel.
  if (!std::string_view(best.impl_info_str()).starts_with("brg") ||
      weights != any_layout(sizes, type_of(weights)) ||
      !has_empty_window(dims_of(source), sizes, dims_of(result), windows))
    return best;
  return with_weights(im2col_layout(sizes, type_of(weights), windows.strides.size()));
}

dnnl::primitive_desc describe_matmul(const Layout& a, const Layout& b, const Layout& bias,
                                     const Layout& result, const Epilogue& epilogue) {
  return describe<dnnl::matmul>(epilogue.attributes(), a, b, bias, result);
}

dnnl::primitive_desc describe_pooling(bool is_max, const Layout& source, const Layout& result,
                                      const Sizes& window, const Windows& windows) {
  const algorithm kind = is_max ? algorithm::pooling_max : algorithm::pooling_avg_exclude_padding;
#if DNNL_VERSION_MAJOR >= 3
  return describe<dnnl::pooling_forward>(base_attributes(), kInference, kind, source, result,
                                         windows.strides, window, windows.dilations, windows.low,
                                         windows.high);
#else
  return describe<dnnl::pooling_forward>(base_attributes(), kInference, kind, source, result,
                                         windows.strides, window, windows.low, windows.high);
#endif
}

dnnl::primitive_desc describe_softmax(const Layout& matrix) {
#if DNNL_VERSION_MAJOR >= 3
  using Softmax = dnnl::softmax_forward;
#else
  using Softmax = dnnl::softmax_v2_forward;
#endif
  return describe<Softmax>(base_attributes(), kInference, algorithm::softmax_accurate, matrix,
                           matrix, 1);
}

dnnl::primitive_desc describe_layer_norm(const Layout& matrix, float epsilon, bool has_scale,
                                         bool has_shift) {
  using Flags = dnnl::normalization_flags;
  const Flags flags =
      (has_scale ? Flags::use_scale : Flags::none) | (has_shift ? Flags::use_shift : Flags::none);
#if DNNL_VERSION_MAJOR >= 3
  return describe<dnnl::layer_normalization_forward>(base_attributes(), kInference, matrix, matrix,
                                                     epsilon, flags);
#else
  return describe<dnnl::layer_normalization_forward>(base_attributes(), kInference, matrix, epsilon,
                                                     flags);
#endif
}

dnnl::memory reordered(const Layout& from, const void* data, const Layout& to) {
  dnnl::memory source = wrap(from, data);
  dnnl::memory result(to, engine());
  dnnl::stream stream(engine());
  dnnl::reorder(source, result).execute(stream, source, result);
  stream.wait();
  return result;
}

}  // namespace tenon::cpu
