#include <algorithm>

#include "core/ops/arrays.h"
#include "core/ops/functions.h"
#include "core/ops/indices.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {
namespace {

using Reducer = std::function<Value(Value x, const Ints& axes)>;

auto reduction(Reducer reducer) {
  return [reducer = std::move(reducer)](OnnxNode& node) {
    const Value x = node.input(0);
    Ints axes = normalize_axes(node.ints(1, "axes").value_or(Ints()), x.rank());
    if (!node.flag("noop_with_empty_axes") && axes.empty()) axes = axis_range(0, x.rank());
    std::ranges::sort(axes);
    const Value result = reducer(x, axes);
    return node.flag("keepdims", true) ? result : reshape(result, without_axes(x.shape(), axes));
  };
}

auto plain(const char* kind) {
  return reduction([kind](Value x, const Ints& axes) { return reduce(x, kind, axes); });
}

// A reduction made of a sum, computed at least in float32.
auto summing(Value (*formula)(Value x, const Ints& axes)) {
  return reduction(
      [formula](Value x, const Ints& axes) { return cast(formula(widened(x), axes), x.dtype()); });
}

Value sum(Value x, const Ints& axes) { return reduce(x, "sum", axes); }

Value as_real(Value x) { return is_integer(x.dtype()) ? cast(x, DType::float64) : x; }

Value norm(Value x, const Ints& axes) {
  x = as_real(x);
  return sqrt(sum(x * x, axes));
}

auto cumulative(const char* kind) {
  return [kind](OnnxNode& node) {
    const Value x = node.input(0);
    const Ints given = node.graph().fixed(node.sizes(1));
    expect_length("axis", std::ssize(given), 1);
    return running(x, kind, normalize_axis(given[0], x.rank()), node.flag("exclusive"),
                   node.flag("reverse"));
  };
}

Value hardmax(Value x, int64_t axis) {
  if (!x.graph().assume_at_most(1, x.dim(axis))) return x;
  const Value positions = iota_along(x.graph(), x.dim(axis), axis, x.rank());
  return cast(equal(positions, arg_extreme(x, "max", axis)), x.dtype());
}

// Before opset 13 the op works on the input flattened to a matrix at the axis.
auto along_rows(Value (*op)(Value x, int64_t axis)) {
  return [op](OnnxNode& node) {
    const Value x = node.input(0);
    const bool flattens = node.opset() < 13;
    const int64_t axis = normalize_axis(node.integer("axis", flattens ? 1 : -1), x.rank());
    if (!flattens || axis == x.rank() - 1) return op(x, axis);
    return reshape(op(reshape(x, flattened(x.shape(), axis)), 1), x.shape());
  };
}

Value softmax(Value x, int64_t axis) { return emit("Softmax", {x}, {{"axis", axis}}); }
Value log_softmax(Value x, int64_t axis) { return emit("LogSoftmax", {x}, {{"axis", axis}}); }

Value spatial_reduction(OnnxNode& node, const Reducer& reducer) {
  return reducer(node.input(0), axis_range(2, node.input(0).rank()));
}

}  // namespace

RuleTable reduction_rules() {
  return {
      {"ReduceSum", plain("sum")},
      {"ReduceProd", plain("prod")},
      {"ReduceMin", plain("min")},
      {"ReduceMax", plain("max")},
      {"ReduceMean", reduction(mean)},
      {"ReduceSumSquare", summing([](Value x, const Ints& axes) { return sum(x * x, axes); })},
      {"ReduceL1", summing([](Value x, const Ints& axes) { return sum(abs(x), axes); })},
      {"ReduceL2", summing(norm)},
      {"ReduceLogSum",
       summing([](Value x, const Ints& axes) { return log(sum(as_real(x), axes)); })},
      {"ReduceLogSumExp",
       summing([](Value x, const Ints& axes) { return log_sum_exp(as_real(x), axes); })},
      {"CumSum", cumulative("sum")},
      {"CumProd", cumulative("prod")},
      {"Softmax", along_rows(softmax)},
      {"LogSoftmax", along_rows(log_softmax)},
      {"Hardmax", along_rows(hardmax)},
      {"GlobalAveragePool", [](OnnxNode& n) { return spatial_reduction(n, mean); }},
      {"GlobalMaxPool",
       [](OnnxNode& n) {
         return spatial_reduction(n,
                                  [](Value x, const Ints& axes) { return reduce(x, "max", axes); });
       }},
  };
}

}  // namespace tenon::onnx
