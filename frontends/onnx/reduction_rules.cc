#include <algorithm>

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

Value norm(Value x, const Ints& axes) {
  if (is_integer(x.dtype())) x = cast(x, DType::float64);
  return sqrt(sum(x * x, axes));
}

// Before opset 13 the op works on the input flattened to a matrix at the axis.
auto softmax(const char* op) {
  return [op](OnnxNode& node) {
    const Value x = node.input(0);
    const bool flattens = node.opset() < 13;
    const int64_t axis = normalize_axis(node.integer("axis", flattens ? 1 : -1), x.rank());
    if (!flattens || axis == x.rank() - 1) return emit(op, {x}, {{"axis", axis}});
    return reshape(emit(op, {reshape(x, flattened(x.shape(), axis))}, {{"axis", 1}}), x.shape());
  };
}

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
      {"Softmax", softmax("Softmax")},
      {"LogSoftmax", softmax("LogSoftmax")},
      {"GlobalAveragePool", [](OnnxNode& n) { return spatial_reduction(n, mean); }},
      {"GlobalMaxPool",
       [](OnnxNode& n) {
         return spatial_reduction(n,
                                  [](Value x, const Ints& axes) { return reduce(x, "max", axes); });
       }},
  };
}

}  // namespace tenon::onnx
