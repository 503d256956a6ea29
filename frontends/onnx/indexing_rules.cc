// The ops that cut tensors up, join them and pick from them.
#include <algorithm>

#include "core/ops/arrays.h"
#include "core/ops/indices.h"
#include "frontends/onnx/rules.h"
#include "frontends/onnx/tensor_proto.h"

namespace tenon::onnx {
namespace {

// Exporters write the ends of int64 for "to the end". Anything past the largest dimension means the
// same, and cannot overflow.
constexpr int64_t kFar = 2 * kMaxElements;

// A start or an end of a slice. A symbolic one is assumed to count from the front, unless it is
// never positive.
struct Bound {
  Bound(Graph& graph, const Dim& given, const Dim& size) : index(max(min(given, kFar), -kFar)) {
    from_back = index.upper_bound() <= 0 ? graph.assume_at_most(index, -1)
                                         : !graph.assume_at_most(0, index);
    position = from_back ? index + size : index;
  }

  Dim index;
  bool from_back;
  Dim position;  // counted from the front, and not yet clamped
};

// The first element of a slice, and its distance from the end. A clamp that only matters to an
// empty slice is left out, so that a chain of slices keeps a short expression.
std::pair<Dim, Dim> slice_span(const Bound& start, const Bound& end, const Dim& size,
                               bool forward) {
  if (forward) {
    const Dim stop = end.from_back ? end.position : min(end.position, size);
    if (!start.from_back) return {start.position, stop - start.position};
    return {max(start.position, 0), min(stop - start.position, stop)};
  }
  const Dim first = start.index == -1 ? size - 1 : min(max(start.position, 0), size - 1);
  return {first, first - (end.from_back ? max(end.position, -1) : end.position)};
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
    const Bound start(node.graph(), (*starts)[i], size);
    const Bound end(node.graph(), (*ends)[i], size);
    const auto [first, distance] = slice_span(start, end, size, step > 0);
    firsts[axes[i]] = min(first, size);
    sizes[axes[i]] = max(ceil_div(distance, std::abs(step)), 0);
    // x[-1:] has one element unless x is empty. Left as min(size, 1), it would be assumed equal to
    // what it is broadcast against, and each new size would be traced again.
    if (start.index == -1 && sizes[axes[i]].upper_bound() == 1 &&
        node.graph().assume_equal(sizes[axes[i]], 1)) {
      sizes[axes[i]] = 1;
    }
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

  return split(x, axis, sizes);
}

Value import_concat(OnnxNode& node) {
  const int64_t axis = node.opset() < 4 ? node.integer("axis", 1) : node.required<int64_t>("axis");
  return emit("Concat", node.inputs(), {{"axis", normalize_axis(axis, node.input(0).rank())}});
}

Value import_gather(OnnxNode& node) {
  return gather(node.input(0), node.input(1),
                normalize_axis(node.integer("axis", 0), node.input(0).rank()));
}

Value block(Value x, const Shape& starts, const Shape& sizes) {
  if (x.shape() == sizes) return x;
  return emit("Slice", {x}, {{"starts", starts}, {"sizes", sizes}, {"steps", Ints(x.rank(), 1)}});
}

// A negative amount removes elements. A symbolic one is assumed not to.
Value import_pad(OnnxNode& node) {
  Value x = node.input(0);
  const std::string mode = node.text("mode", "constant");
  if (mode != "constant" && mode != "edge" && mode != "reflect" && mode != "wrap")
    invalid("unknown mode '", mode, "'");
  if (node.opset() < 2) unimplemented("the form before opset 2 is not supported");
  const Shape amounts = node.sizes(1, "pads").value_or(Shape());
  const Ints axes =
      normalize_axes(node.ints(3, "axes").value_or(axis_range(0, x.rank())), x.rank());
  expect_length("pads", std::ssize(amounts), 2 * std::ssize(axes));
  const std::optional<double> value = node.find<double>("value");
  const Value fill = value ? scalar_like(x, *value) : node.optional_input(2);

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
  if (mode == "constant")
    return block(pad(x, fill ? reshape(fill, {}) : zero_like(x), low, high), starts, sizes);

  // What is removed is not there to be copied.
  for (const int64_t axis : axes) sizes[axis] = sizes[axis] - low[axis] - high[axis];
  return continued(block(x, starts, sizes), low, high, mode);
}

Value import_trilu(OnnxNode& node) {
  const Value x = node.input(0);
  expect_rank_at_least(x, 2);
  const Value diagonals = diagonal_numbers(x);
  const Value k = node.optional_input(1) ? reshape(node.input(1), {}) : zero_like(diagonals);
  const Values order = node.flag("upper", true) ? Values{k, diagonals} : Values{diagonals, k};
  return select(emit("LessEqual", order), x, zero_like(x));
}

Value import_eye_like(OnnxNode& node) {
  const Value x = node.input(0);
  if (x.rank() != 2) invalid("expected a matrix, got ", to_string(x.type()));
  const std::optional<int64_t> dtype = node.find<int64_t>("dtype");
  return cast(equal(diagonal_numbers(x), dim_value(node.graph(), node.integer("k", 0))),
              dtype ? to_dtype(*dtype) : x.dtype());
}

// An index that is out of range gives no `on` value at all.
Value import_one_hot(OnnxNode& node) {
  Value indices = cast(node.input(0), DType::int64);
  const Value values = node.input(2);
  expect_shape(values, "values", {2});
  const Dim depth = node.read_sizes(reshape(cast(node.input(1), DType::int64), {}), "depth")[0];
  const int64_t axis = normalize_axis(node.integer("axis", -1), indices.rank() + 1);
  if (node.opset() >= 11)
    indices = select(less(indices, zero_like(indices)), indices + dim_value(node.graph(), depth),
                     indices);
  return select(one_hot(indices, depth, axis), slice_axis(values, 0, 1, 1),
                slice_axis(values, 0, 0, 1));
}

Value import_reverse_sequence(OnnxNode& node) {
  const Value x = node.input(0);
  expect_rank_at_least(x, 2);
  const int64_t batch_axis = node.integer("batch_axis", 1);
  const int64_t time_axis = node.integer("time_axis", 0);
  if (std::min(batch_axis, time_axis) != 0 || std::max(batch_axis, time_axis) != 1)
    invalid("the batch and time axes must be 0 and 1, not ", batch_axis, " and ", time_axis);
  return reversed_sequences(x, node.input(1), batch_axis, time_axis);
}

}  // namespace

RuleTable indexing_rules() {
  return {
      {"Slice", import_slice},
      {"Split", import_split},
      {"Concat", import_concat},
      {"Gather", import_gather},
      {"Pad", import_pad},
      {"Trilu", import_trilu},
      {"EyeLike", import_eye_like},
      {"OneHot", import_one_hot},
      {"ReverseSequence", import_reverse_sequence},
  };
}

}  // namespace tenon::onnx
