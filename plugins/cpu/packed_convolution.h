// A convolution whose weights are packed into oneDNN's layout: once if they are constant, and
// otherwise in each run.
#pragma once

#include <mutex>
#include <vector>

#include "plugins/cpu/primitive.h"

namespace tenon::cpu {

// The shapes of one convolution.
struct ConvolutionShape {
  Sizes source;  // [N, spatial..., C]
  Sizes result;
  Sizes weights;         // [groups, O, I, window...], or without the groups if there is one
  Sizes weight_strides;  // empty if they are dense
  Windows windows;
};

class PackedConvolution {
 public:
  struct Choice {
    Primitive primitive;
    dnnl::memory weights;
  };

  // For a node whose inputs are those of FusedConv. Constant weights are packed in the layout that
  // suits `typical`, and as bfloat16 if the user permits that and it gains.
  PackedConvolution(const Call& call, const ConvolutionShape& typical);

  bool is_bfloat16() const { return type_ == ElementType::bf16; }
  uint64_t copied_inputs() const { return is_constant_ ? 1 << 1 : 0; }
  Launch bind(const Call& call, const ConvolutionShape& shape) const;

  // A primitive for `shape`, and the constant weights in its layout.
  Choice choose(const Call& call, const ConvolutionShape& shape) const;

 private:
  dnnl::primitive_desc describe(const ConvolutionShape& shape, const Layout& weights) const;
  Primitive fastest(const Call& call, const ConvolutionShape& shape) const;

  Epilogue epilogue_;
  bool is_constant_;
  ElementType type_;  // of the source and the weights
  mutable std::mutex mutex_;
  // Has a second element only if some shape has no fast code for the layout of the first.
  mutable std::vector<dnnl::memory> packings_;
};

}  // namespace tenon::cpu
