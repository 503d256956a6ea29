// The layers that carry a state of fixed size from token to token.
#include "frontends/onnx/heads.h"

namespace tenon::onnx {
namespace {

Values import_causal_conv(OnnxNode& node) {
  const Value x = node.input(0);
  const Value w = node.input(1);
  expect_rank(x, "an input", 3);
  expect_rank(w, "weights", 3);
  expect_shape(w, "weights", {x.dim(1), 1, w.dim(2)});
  const std::string activation = node.text("activation", "none");
  if (activation != "none" && activation != "silu" && activation != "swish")
    invalid("unknown activation '", activation, "'");
  const Shape remembered = {x.dim(0), x.dim(1), w.dim(2) - 1};
  Value past = node.optional_input(3);
  if (!past) past = broadcast(scalar_like(x, 0), remembered);
  expect_shape(past, "a past_state", remembered);
  const Value bias = node.optional_input(2);
  if (bias) expect_shape(bias, "a bias", {w.dim(0)});
  if (!node.graph().assume_at_most(1, x.dim(2))) return {x, past};

  const Value all = emit("Concat", {past, x}, {{"axis", int64_t{2}}});
  Value y = emit("Conv", {widened(all), widened(w)},
                 {{"groups", node.graph().fixed({w.dim(0)})[0]},
                  {"strides", Ints{1}},
                  {"dilations", Ints{1}},
                  {"low", Shape{0}},
                  {"high", Shape{0}},
                  {"channels_last", false}});
  if (bias) y = y + reshape(widened(bias), {w.dim(0), 1});
  if (activation != "none") y = y * emit("Sigmoid", {y});
  return {cast(y, x.dtype()), slice_axis(all, 2, x.dim(2), remembered[2])};
}

}  // namespace

RuleTable linear_attention_rules() { return {{"CausalConvWithState", import_causal_conv}}; }

}  // namespace tenon::onnx
