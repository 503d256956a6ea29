// Descriptions of oneDNN's primitives. All that differs between its versions 2 and 3 is
// in onednn.cc. Call these under a ThreadScope: a primitive is made for a number of threads.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>

#include <string>

#include "plugins/cpu/activation.h"
#include "plugins/cpu/kernels.h"

namespace tenon::cpu {

using Layout = dnnl::memory::desc;
using Sizes = dnnl::memory::dims;
using ElementType = dnnl::memory::data_type;

// Such as "oneDNN 2.6.3".
std::string onednn_version();

// Whether the processor multiplies bfloat16 itself, with AMX or AVX-512.
bool has_bfloat16();
// Whether a product over this many channels is to round its operands to bfloat16.
bool gains_from_bfloat16(const Call& call, int64_t channels);

inline Sizes to_sizes(plugin::Dims dims) { return {dims.begin(), dims.end()}; }

const dnnl::engine& engine();
// A view of memory that belongs to someone else.
dnnl::memory wrap(const Layout& layout, const void* data);

// Of float32.
Layout strided_layout(const Sizes& sizes, const Sizes& strides);
Layout dense_layout(const Sizes& sizes);
// Leaves the layout to the primitive.
Layout any_layout(const Sizes& sizes, ElementType type);
// An image whose `dims` are [N, spatial..., C].
Layout image_layout(plugin::Dims dims, ElementType type = ElementType::f32);

// The windows of a convolution or a pool. Dilations count from 0, as oneDNN's do.
struct Windows {
  static Windows of(const Call& call);

  Sizes strides;
  Sizes dilations;
  Sizes low;
  Sizes high;
};

// What follows a matmul or a convolution. The residual is summed in the output's memory.
class Epilogue {
 public:
  // Declines an unknown activation.
  explicit Epilogue(const Call& call);

  bool has_bias() const { return has_bias_; }
  dnnl::primitive_attr attributes() const;

  // Copies the residual to the output, unless the host has put them in one place.
  static void seed_output(const Call& call);

 private:
  bool has_bias_ = false;
  bool has_residual_ = false;
  Activation activation_;
};

// An absent bias has an empty layout.
dnnl::primitive_desc describe_convolution(const Layout& source, const Layout& weights,
                                          const Layout& bias, const Layout& result,
                                          const Windows& windows, const Epilogue& epilogue);
dnnl::primitive_desc describe_matmul(const Layout& a, const Layout& b, const Layout& bias,
                                     const Layout& result, const Epilogue& epilogue);
dnnl::primitive_desc describe_pooling(bool is_max, const Layout& source, const Layout& result,
                                      const Sizes& window, const Windows& windows);
// Over the last axis of a matrix.
dnnl::primitive_desc describe_softmax(const Layout& matrix);
dnnl::primitive_desc describe_layer_norm(const Layout& matrix, float epsilon, bool has_scale,
                                         bool has_shift);

// Copies between layouts, into new memory.
dnnl::memory reordered(const Layout& from, const void* data, const Layout& to);

}  // namespace tenon::cpu
