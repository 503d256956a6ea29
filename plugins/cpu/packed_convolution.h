// A convolution whose weights are packed into oneDNN's layout: once if they are constant, and
// otherwise in each run.
#pragma once

#include <mutex>
#include <vector>

#include "plugins/cpu/onednn.h"

namespace tenon::cpu {

// The shapes of one convolution.
struct ConvolutionShape {
  Sizes source;  // [N, spatial..., C]
  Sizes result;
  Sizes weights;  // [groups, O, I, window...], or without the groups if there is one
  Sizes weight_strides;
  Windows windows;
};

class PackedConvolution {
 public:
  // If input 1 is constant, packs it in the layout that suits `typical`.
  PackedConvolution(const Call& call, const ConvolutionShape& typical);

  uint64_t copied_inputs() const { return is_constant_ ? 1 << 1 : 0; }
  Launch bind(const Call& call, const ConvolutionShape& shape) const;

 private:
  dnnl::primitive_desc describe(const ConvolutionShape& shape, const Layout& weights) const;
  // A description for `shape`, and weights in its layout.
  std::pair<dnnl::primitive_desc, dnnl::memory> choose(const ConvolutionShape& shape) const;

  Epilogue epilogue_;
  bool is_constant_;
  mutable std::mutex mutex_;
  // Has a second element only if some shape has no fast code for the layout of the first.
  mutable std::vector<dnnl::memory> packings_;
};

}  // namespace tenon::cpu
