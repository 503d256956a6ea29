// Products of matrices.
#include "core/ops/checks.h"
#include "frontends/onnx/rules.h"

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
  if (node.opset() < 7) node.ignore("broadcast");  // it only permitted what is now the rule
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

}  // namespace

RuleTable layer_rules() {
  return {
      {"MatMul", import_matmul},
      {"Gemm", import_gemm},
  };
}

}  // namespace tenon::onnx
