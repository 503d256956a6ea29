// The norms, activations and products that ONNX Runtime's optimisers write, and RMSNormalization,
// which is ONNX's later name for one of them.
#include <algorithm>

#include "frontends/onnx/heads.h"
#include "frontends/onnx/tensor_proto.h"

namespace tenon::onnx {
namespace {

constexpr float kBertEpsilon = 1e-12F;
constexpr std::string_view kActivations[] = {"Clip",     "Elu",  "HardSigmoid",    "LeakyRelu",
                                             "Relu",     "Selu", "Sigmoid",        "Softplus",
                                             "Softsign", "Tanh", "ThresholdedRelu"};

Value root_mean_square(Value x, const Ints& axes, double epsilon) {
  return sqrt(mean(x * x, axes) + epsilon);
}

// The result, and the reciprocal of the root mean square.
Values import_rms_norm(OnnxNode& node) {
  const Value x = node.input(0);
  const Value scale = node.input(1);
  expect_dtype({x}, Domain::kFloats);
  const Ints axes = axis_range(normalize_axis(node.integer("axis", -1), x.rank()), x.rank());
  const DType stash = to_dtype(node.integer("stash_type", 1));
  if (!is_floating(stash)) invalid("the stash_type must be a float type, not ", name(stash));
  const Value wide = stash == DType::float64 ? cast(x, stash) : widened(x);
  const Value root = root_mean_square(wide, axes, node.real("epsilon", 1e-5F));
  const Value y = cast(wide / root, scale.dtype()) * scale;
  expect_shape(y, "a result", x.shape());
  return {y, cast(1 / root, stash)};
}

// `x` plus a vector along its last axis, which may be absent.
Value biased(Value x, Value bias) {
  if (!bias) return x;
  expect_rank_at_least(x, 1);
  expect_shape(bias, "a bias", {x.dim(-1)});
  return x + widened(bias);
}

Value layer_norm(Value x, Value scale, Value shift, double epsilon) {
  return emit("LayerNorm", {x, widened(scale), shift ? widened(shift) : shift},
              {{"epsilon", epsilon}});
}

// The simplified form subtracts no mean, and has no shift among its inputs.
Values import_skip_norm(OnnxNode& node, bool is_simplified) {
  const Value x = node.input(0);
  const Value scale = node.input(2);
  expect_rank_at_least(x, 2);
  expect_shape(scale, "a scale", {x.dim(-1)});
  const Value bias = node.optional_input(is_simplified ? 3 : 4);
  const Value sum = biased(widened(x), bias) + widened(node.input(1));
  expect_shape(sum, "a sum", x.shape());
  const double epsilon = node.real("epsilon", kBertEpsilon);
  const Ints axes = {x.rank() - 1};
  const Value centre = mean(sum, axes);
  const Value root = root_mean_square(is_simplified ? sum : sum - centre, axes, epsilon);
  const Value y = is_simplified ? sum / root * widened(scale)
                                : layer_norm(sum, scale, node.optional_input(3), epsilon);
  return {cast(y, x.dtype()), cast(centre, DType::float32), cast(1 / root, DType::float32),
          cast(sum, x.dtype())};
}

Values import_embed_layer_norm(OnnxNode& node) {
  const Value ids = node.input(0);
  expect_rank(ids, "input_ids", 2);
  const auto embedded = [&](size_t table, Value indices) {
    expect_rank(node.input(table), "an embedding", 2);
    return widened(gather(node.input(table), indices, 0));
  };
  const Value places = node.optional_input(8);
  Value sum = embedded(2, ids) + embedded(3, places ? places : iota(node.graph(), ids.dim(1)));
  if (node.optional_input(1) || node.optional_input(4)) sum = sum + embedded(4, node.input(1));
  expect_shape(sum, "embeddings", {ids.dim(0), ids.dim(1), node.input(2).dim(1)});
  const Value y = layer_norm(sum, node.input(5), node.input(6), node.real("epsilon", kBertEpsilon));

  node.ignore("mask_index_type");  // only says whether the second output is declared
  Value lengths = broadcast(scalar_like(ids, 0), {ids.dim(0)});
  if (const Value mask = node.optional_input(7)) {
    expect_shape(mask, "a mask", ids.shape());
    const Value ones = cast(equal(mask, scalar_like(mask, 1)), ids.dtype());
    lengths = reshape(reduce(ones, "sum", {1}), {ids.dim(0)});
  }
  const DType dtype = node.input(2).dtype();
  return {cast(y, dtype), lengths, cast(sum, dtype)};
}

Value biased_activation(const char* op, Value x, Value bias) {
  return cast(emit(op, {biased(widened(x), bias)}), x.dtype());
}

Value import_quick_gelu(OnnxNode& node) {
  const Value x = widened(node.input(0));
  return cast(x * emit("Sigmoid", {x * node.real("alpha", 1.702F)}), node.input(0).dtype());
}

// A vector is a matrix of one row on the left and of one column on the right, whatever the flags.
Value import_fused_matmul(OnnxNode& node) {
  const double alpha = node.real("alpha", 1);
  const auto operand = [&](size_t index, const std::string& side) {
    // A narrow product may overflow before it is scaled down.
    const Value x = alpha == 1 ? node.input(index) : widened(node.input(index));
    expect_rank_at_least(x, 1);
    Ints perm = axis_range(0, x.rank());
    if (node.flag("transBatch" + side)) {
      expect_rank_at_least(x, 3);
      std::rotate(perm.begin(), perm.begin() + 1, perm.end() - 1);
    }
    if (node.flag("trans" + side) && x.rank() > 1) std::iter_swap(perm.end() - 1, perm.end() - 2);
    if (x.rank() > 1) return transpose(x, perm);
    return reshape(x, index == 0 ? Shape{1, x.dim(0)} : Shape{x.dim(0), 1});
  };
  expect_dtype({node.input(0), node.input(1)}, Domain::kFloats);
  const Value y = emit("MatMul", {operand(0, "A"), operand(1, "B")}) * alpha;
  Ints added;
  if (node.input(0).rank() == 1) added.push_back(y.rank() - 2);
  if (node.input(1).rank() == 1) added.push_back(y.rank() - 1);
  return cast(reshape(y, without_axes(y.shape(), added)), node.input(0).dtype());
}

// The op that the attribute `activation` names, as of an opset at which Clip took attributes.
Value activated(OnnxNode& node, Value x, Attributes attributes) {
  const auto op = node.required<std::string>("activation");
  if (std::ranges::find(kActivations, op) == std::end(kActivations))
    unimplemented("the activation '", op, "' is not supported");
  const NodeProto proto{
      .op = op, .opset = 10, .outputs = {"y"}, .attributes = std::move(attributes)};
  OnnxNode inner(proto, node.scope(), {x});
  const Value y = all_rules().at(op)(inner).values.at(0);
  inner.refuse_unread();
  return y;
}

Value import_fused_gemm(OnnxNode& node) {
  Attributes attributes;
  for (const std::string parameter : {"alpha", "beta", "gamma"}) {
    if (const auto value = node.find<double>("activation_" + parameter))
      attributes[parameter] = *value;
  }
  return activated(node, all_rules().at("Gemm")(node).values.at(0), attributes);
}

Value import_fused_conv(OnnxNode& node) {
  Value y = all_rules().at("Conv")(node).values.at(0);
  if (const Value residual = node.optional_input(3)) {
    expect_shape(residual, "a residual", y.shape());
    y = y + residual;
  }
  if (!node.has_attribute("activation")) return y;
  const bool is_clip = node.text("activation", "") == "Clip";
  const Strings names = is_clip ? Strings{"min", "max"} : Strings{"alpha", "beta"};
  using Reals = std::vector<double>;
  const Reals values = node.find<Reals>("activation_params").value_or(Reals());
  if (values.size() > names.size()) invalid("there are too many activation_params");
  Attributes attributes;
  for (size_t i = 0; i < values.size(); ++i) attributes[names[i]] = values[i];
  return activated(node, y, attributes);
}

}  // namespace

RuleTable microsoft_rules() {
  return {
      {"RMSNormalization", [](OnnxNode& n) { return import_rms_norm(n)[0]; }},
      {"SimplifiedLayerNormalization", import_rms_norm},
      {"com.microsoft.SimplifiedLayerNormalization", import_rms_norm},
      {"com.microsoft.SkipLayerNormalization",
       [](OnnxNode& n) { return import_skip_norm(n, false); }},
      {"com.microsoft.SkipSimplifiedLayerNormalization",
       [](OnnxNode& n) { return import_skip_norm(n, true); }},
      {"com.microsoft.EmbedLayerNormalization", import_embed_layer_norm},
      {"com.microsoft.Gelu", [](OnnxNode& n) { return emit("Gelu", {n.input(0)}); }},
      {"com.microsoft.BiasGelu",
       [](OnnxNode& n) { return biased_activation("Gelu", n.input(0), n.input(1)); }},
      {"com.microsoft.FastGelu",
       [](OnnxNode& n) { return biased_activation("GeluTanh", n.input(0), n.optional_input(1)); }},
      {"com.microsoft.QuickGelu", import_quick_gelu},
      {"com.microsoft.FusedMatMul", import_fused_matmul},
      {"com.microsoft.FusedGemm", import_fused_gemm},
      {"com.microsoft.FusedConv", import_fused_conv},
  };
}

}  // namespace tenon::onnx
