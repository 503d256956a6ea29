// Makes a Pad the padding of the convolution or pool that reads it, which copies nothing.
#include <algorithm>

#include "core/passes/passes.h"

namespace tenon {
namespace {

// The padding of `root` and that of the zeros before it together, if those are all spatial.
std::optional<Attrs> joined_padding(Value root) {
  const Node& node = root.node();
  const Node& pad = node.inputs[0].node();
  if (!node.inputs[0].is("Pad") || scalar_literal(pad.inputs[1]) != 0.0) return std::nullopt;
  const int64_t channels = node.attr<bool>("channels_last") ? root.rank() - 1 : 1;
  Attrs joined;
  for (const char* side : {"low", "high"}) {
    const auto& amounts = pad.attr<Shape>(side);
    if (amounts[0] != 0 || amounts[channels] != 0) return std::nullopt;
    Shape sum = without_axes(amounts, {0, channels});
    for (size_t i = 0; i < sum.size(); ++i) sum[i] = sum[i] + node.attr<Shape>(side)[i];
    joined.set(side, sum);
  }
  return joined;
}

Value unpadded(Value root) { return root.node().inputs[0].node().inputs[0]; }

bool is_never_negative(Value x) {
  return x.is("Relu") ||
         (x.is("Clip") && x.node().attr<double>("min") >= 0 && x.node().attr<double>("max") >= 0);
}

// Whether each window of the pool holds an element of the image, with this padding.
bool reaches_image(Value pool, const Attrs& padding) {
  const Node& node = pool.node();
  const auto& window = node.attr<Ints>("window");
  for (size_t i = 0; i < window.size(); ++i) {
    const Dim widest = max(padding.get<Shape>("low")[i], padding.get<Shape>("high")[i]);
    if (node.attr<Ints>("dilations")[i] != 1 || !widest.is_constant() ||
        widest.value() >= window[i])
      return false;
  }
  return true;
}

// conv(pad(x, 0)) = conv(x) with more padding. So too for max_pool, whose own padding counts for
// nothing, where no zero can be greater than the rest of its window.
Value absorb_pad(Value root, const Uses& /*uses*/) {
  if (!root.is("Conv") && !root.is("MaxPool")) return {};
  const std::optional<Attrs> padding = joined_padding(root);
  if (!padding) return {};
  const Value x = unpadded(root);
  if (root.is("MaxPool") && !(is_never_negative(x) && reaches_image(root, *padding))) return {};
  // Zeros around an empty image make one that is not.
  for (int64_t axis = 1; axis < x.rank(); ++axis) {
    if (!root.graph().assume_at_most(1, x.dim(axis))) return {};
  }
  Values inputs = root.node().inputs;
  inherit_sources({inputs[0]});
  inputs[0] = x;
  return rebuild(root, inputs, *padding);
}

}  // namespace

Rules padding_rules() { return {absorb_pad}; }

}  // namespace tenon
