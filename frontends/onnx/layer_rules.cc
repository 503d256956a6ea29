// The layers of neural networks: matmuls, convolutions, pools and norms.
#include <algorithm>

#include "core/ops/checks.h"
#include "frontends/onnx/windows.h"

namespace tenon::onnx {
namespace {

// A vector is a matrix of one row on the left and of one column on the right.
Value import_matmul(OnnxNode& node) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  const Value y = emit("MatMul", {a.rank() == 1 ? reshape(a, {1, a.dim(0)}) : a,
                                  b.rank() == 1 ? reshape(b, {b.dim(0), 1}) : b});
  Ints added;
  if (a.rank() == 1) added.push_back(y.rank() - 2);
  if (b.rank() == 1) added.push_back(y.rank() - 1);
  return reshape(y, without_axes(y.shape(), added));
}

Value scaled(Value x, double factor) {
  if (factor == 1) return x;
  if (!is_floating(x.dtype()))
    unimplemented("scaling ", name(x.dtype()), " by ", factor, " is not supported");
  return x * factor;
}

Value import_gemm(OnnxNode& node) {
  const Value a = node.input(0);
  const Value b = node.input(1);
  if (a.rank() != 2 || b.rank() != 2)
    invalid("expected matrices, got ", to_string(a.shape()), " and ", to_string(b.shape()));
  const double alpha = node.real("alpha", 1);
  const double beta = node.real("beta", 1);
  // A narrow product may overflow before it is scaled down.
  const auto operand = [&](Value x) { return alpha == 1 && beta == 1 ? x : widened(x); };
  const Attrs attrs = {{"transpose_a", node.flag("transA")}, {"transpose_b", node.flag("transB")}};
  const Value product = scaled(emit("MatMul", {operand(a), operand(b)}, attrs), alpha);
  const Value c = node.optional_input(2);
  const Value y = c && beta != 0 ? product + scaled(operand(c), beta) : product;
  expect_shape(y, "a result", product.shape());
  return cast(y, a.dtype());
}

Value import_conv(OnnxNode& node) {
  const Value x = node.input(0);
  const Value w = node.input(1);
  expect_rank_at_least(x, 3);
  const Windows windows(node, x, kernel_shape(node, w));
  const Value y =
      emit("Conv", {x, w}, windows.attrs().with({{"groups", node.integer("group", 1)}}));
  const Value bias = node.optional_input(2);
  return bias ? y + per_channel(bias, y) : y;
}

// What ceil_mode adds at the end of axis `i`: room for one more window, if that starts before the
// trailing padding.
Dim overhang_of(const Windows& windows, const Dim& size, int64_t i) {
  const Dim padded = size + windows.low[i] + windows.high[i];
  const Dim last = min(ceil_div(padded - windows.spans[i], windows.strides[i]),
                       floor_div(size + windows.low[i] - 1, windows.strides[i]));
  return max(last * windows.strides[i] + windows.spans[i] - padded, 0);
}

Value pool(const char* op, OnnxNode& node, bool counts_padding) {
  Value x = node.input(0);
  expect_rank_at_least(x, 3);
  const auto window = node.required<Ints>("kernel_shape");
  Windows windows(node, x, to_shape(window));
  Shape overhang(window.size(), 0);
  if (node.flag("ceil_mode") && !windows.is_automatic()) {
    for (int64_t i = 0; i < std::ssize(window); ++i)
      overhang[i] = overhang_of(windows, x.dim(i + 2), i);
  }
  if (counts_padding) {
    x = pad(x, scalar_like(x, 0), concatenated({0, 0}, windows.low),
            concatenated({0, 0}, windows.high));
    windows.low = windows.high = Shape(window.size(), 0);
  }
  for (size_t i = 0; i < window.size(); ++i) windows.high[i] = windows.high[i] + overhang[i];
  return emit(op, {x}, windows.attrs().with({{"window", window}}));
}

Value import_max_pool(OnnxNode& node) {
  node.ignore("storage_order");  // of the indices, which are refused
  return pool("MaxPool", node, false);
}

// With constant statistics the factor and the shift are constant too, and a pass folds them away.
Value import_batch_norm(OnnxNode& node) {
  const Value x = widened(node.input(0));
  expect_rank_at_least(x, 2);
  node.ignore("momentum");
  if (node.flag("training_mode")) unimplemented("training mode is not supported");
  if (!node.flag("spatial", true)) unimplemented("spatial=0 is not supported");
  const auto vector = [&](size_t index) {
    return per_channel(cast(node.input(index), x.dtype()), x);
  };
  const Value factor = vector(1) / sqrt(vector(4) + node.real("epsilon", 1e-5F));
  const Value shift = vector(2) - vector(3) * factor;
  return cast(x * factor + shift, node.input(0).dtype());
}

Values import_layer_norm(OnnxNode& node) {
  const Value x = node.input(0);
  const int64_t axis = normalize_axis(node.integer("axis", -1), x.rank());
  const double epsilon = node.real("epsilon", 1e-5F);
  if (node.integer("stash_type", 1) != 1)
    unimplemented("only float32 is supported as the stash_type");
  const Shape rows = concatenated(subshape(x.shape(), 0, axis), {flattened(x.shape(), axis)[1]});
  Value y = reshape(emit("LayerNorm", {reshape(x, rows)}, {{"epsilon", epsilon}}), x.shape()) *
            node.input(1);
  if (const Value shift = node.optional_input(2)) y = y + shift;
  if (node.num_outputs() == 1) return {y};

  const Ints axes = axis_range(axis, x.rank());
  const Value wide = cast(x, DType::float32);
  const Value centre = mean(wide, axes);
  const Value centred = wide - centre;
  return {y, centre, 1 / sqrt(mean(centred * centred, axes) + epsilon)};
}

}  // namespace

RuleTable layer_rules() {
  return {
      {"MatMul", import_matmul},
      {"Gemm", import_gemm},
      {"Conv", import_conv},
      {"MaxPool", import_max_pool},
      {"AveragePool",
       [](OnnxNode& n) { return pool("AveragePool", n, n.flag("count_include_pad")); }},
      {"BatchNormalization", import_batch_norm},
      {"LayerNormalization", import_layer_norm},
  };
}

}  // namespace tenon::onnx
