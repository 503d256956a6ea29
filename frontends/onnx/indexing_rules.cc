// The ops that cut tensors up, join them and pick from them.
#include <algorithm>

#include "core/ops/checks.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {
namespace {

// Exporters write the ends of int64 for "to the end". Anything past the largest dimension means the
// same, and cannot overflow.
constexpr int64_t kFar = 2 * kMaxElements;

// A start or an end of a slice, counted from the front and clamped to [low, high].
Dim slice_bound(Graph& graph, const Dim& index, const Dim& size, const Dim& low, const Dim& high) {
  const Dim tamed = max(min(index, kFar), -kFar);
  const bool from_back = !graph.assume_at_most(0, tamed);
  return min(max(from_back ? tamed + size : tamed, low), high);
}

Value import_slice(OnnxNode& node) {
  const Value x = node.input(0);
  const std::optional<Shape> starts = node.sizes(1, "starts");
  const std::optional<Shape> ends = node.sizes(2, "ends");
  if (!starts || !ends) invalid("the starts or the ends are missing");
  const int64_t count = std::ssize(*starts);
  const Ints axes = normalize_axes(node.ints(3, "axes").value_or(axis_range(0, count)), x.rank());
  const Ints given_steps = node.ints(4, "steps").value_or(Ints(count, 1));
  expect_length("ends", std::ssize(*ends), count);
  expect_length("axes", std::ssize(axes), count);
  expect_length("steps", std::ssize(given_steps), count);

  Shape firsts(x.rank(), 0);
  Shape sizes = x.shape();
  Ints steps(x.rank(), 1);
  for (int64_t i = 0; i < count; ++i) {
    const Dim& size = x.dim(axes[i]);
    const int64_t step = std::clamp(given_steps[i], -kFar, kFar);
    if (step == 0) invalid("a step is zero");
    const Dim high = step > 0 ? size : size - 1;
    const Dim first = slice_bound(node.graph(), (*starts)[i], size, 0, high);
    const Dim end = slice_bound(node.graph(), (*ends)[i], size, step > 0 ? 0 : -1, high);
    firsts[axes[i]] = first;
    sizes[axes[i]] = max(step > 0 ? ceil_div(end - first, step) : ceil_div(first - end, -step), 0);
    // A step that is never taken may be too large to multiply by a stride.
    steps[axes[i]] = sizes[axes[i]].upper_bound() > 1 ? step : 1;
  }
  return emit("Slice", {x}, {{"starts", firsts}, {"sizes", sizes}, {"steps", steps}});
}

Values import_split(OnnxNode& node) {
  const Value x = node.input(0);
  const int64_t axis = normalize_axis(node.integer("axis", 0), x.rank());
  const int64_t count = node.num_outputs();
  const bool may_be_uneven = node.find<int64_t>("num_outputs").has_value();
  if (count == 0 || node.integer("num_outputs", count) != count)
    invalid("the node has ", count, " outputs");
  Shape sizes(count, ceil_div(x.dim(axis), count));
  if (may_be_uneven) sizes.back() = x.dim(axis) - sizes[0] * (count - 1);
  sizes = node.sizes(1, "split").value_or(sizes);
  expect_length("split", std::ssize(sizes), count);

  Shape starts = {0};
  for (const Dim& size : sizes) starts.push_back(starts.back() + size);
  if (!node.graph().assume_equal(starts.back(), x.dim(axis))) {
    invalid("parts of ", to_string(sizes), " do not make up axis ", axis, " of ",
            to_string(x.shape()));
  }
  Values parts;
  for (int64_t i = 0; i < count; ++i) parts.push_back(slice_axis(x, axis, starts[i], sizes[i]));
  return parts;
}

Value import_concat(OnnxNode& node) {
  const int64_t axis = normalize_axis(node.required<int64_t>("axis"), node.input(0).rank());
  return emit("Concat", node.inputs(), {{"axis", axis}});
}

Value import_gather(OnnxNode& node) {
  return gather(node.input(0), node.input(1),
                normalize_axis(node.integer("axis", 0), node.input(0).rank()));
}

// A negative amount removes elements. A symbolic one is assumed not to.
Value import_pad(OnnxNode& node) {
  Value x = node.input(0);
  const std::string mode = node.text("mode", "constant");
  if (mode != "constant") unimplemented("the mode '", mode, "' is not supported");
  const Shape amounts = node.sizes(1, "pads").value_or(Shape());
  const Ints axes =
      normalize_axes(node.ints(3, "axes").value_or(axis_range(0, x.rank())), x.rank());
  expect_length("pads", std::ssize(amounts), 2 * std::ssize(axes));
  const Value default_fill = scalar_like(x, node.real("value", 0));
  const Value fill = node.optional_input(2) ? reshape(node.input(2), {}) : default_fill;

  Shape low(x.rank(), 0);
  Shape high(x.rank(), 0);
  Shape starts(x.rank(), 0);
  Shape sizes = x.shape();
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim& before = amounts[i];
    const Dim& after = amounts[i + axes.size()];
    if (node.graph().assume_at_most(0, before)) {
      low[axes[i]] = before;
    } else {
      starts[axes[i]] = -before;
    }
    if (node.graph().assume_at_most(0, after)) high[axes[i]] = after;
    sizes[axes[i]] = sizes[axes[i]] + before + after;
  }
  x = pad(x, fill, low, high);
  if (x.shape() == sizes) return x;
  return emit("Slice", {x}, {{"starts", starts}, {"sizes", sizes}, {"steps", Ints(x.rank(), 1)}});
}

}  // namespace

RuleTable indexing_rules() {
  return {
      {"Slice", import_slice},   {"Split", import_split}, {"Concat", import_concat},
      {"Gather", import_gather}, {"Pad", import_pad},
  };
}

}  // namespace tenon::onnx
