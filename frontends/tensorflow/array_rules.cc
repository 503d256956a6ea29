// The ops that make tensors from shapes, change shapes, and join, cut or pad along axes.
#include <algorithm>

#include "core/ops/arrays.h"
#include "core/ops/functions.h"
#include "core/ops/indices.h"
#include "core/ops/slicer.h"
#include "frontends/tensorflow/operands.h"

namespace tenon::tensorflow {
namespace {

// Sizes of the attribute `out_type`.
Value sizes_as_result(TfNode& node, const Shape& shape, const Shape& values) {
  return cast(node.graph().add_sizes({DType::int64, shape}, values),
              node.dtype("out_type", DType::int32));
}

Values import_shape(TfNode& node) {
  Values shapes;
  for (const Value x : node.inputs())
    shapes.push_back(sizes_as_result(node, {x.rank()}, x.shape()));
  return shapes;
}

Value import_ensure_shape(TfNode& node) {
  const Value x = node.input(0);
  const std::optional<Ints> declared = node.required<PartialShape>("shape").dims;
  if (!declared) return x;
  expect_rank(x, "an operand", std::ssize(*declared));
  Shape shape = x.shape();
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if ((*declared)[axis] >= 0) shape[axis] = (*declared)[axis];
  }
  expect_shape(x, "an operand", shape);
  return reshape(x, shape);
}

Value import_broadcast_args(TfNode& node) {
  const Shape first = shape_input(node, 0);
  const Shape shape = broadcast_shapes(node.graph(), first, shape_input(node, 1));
  return node.graph().add_sizes({node.input(0).dtype(), {std::ssize(shape)}}, shape);
}

Value import_fill(TfNode& node) {
  return broadcast(reshape(node.input(1), {}), shape_input(node, 0));
}

Value import_empty(TfNode& node) {
  node.ignore("init");  // zeros will do for anything
  const Tensor zero = unwrap(Tensor::allocate(node.dtype("dtype"), {}));
  return broadcast(zero_like(node.graph().add_constant(zero)), shape_input(node, 0));
}

Value import_range(TfNode& node) {
  const DType dtype = expect_dtype(node.inputs(), Domain::kNumbers);
  const Value start = widened(reshape(node.input(0), {}));
  const Value limit = widened(reshape(node.input(1), {}));
  const Value delta = widened(reshape(node.input(2), {}));
  Dim count;
  if (is_floating(dtype)) {
    // A range that runs the wrong way is refused, as one with no step is.
    const Value is_backwards = is_negative(emit("Sign", {limit - start}) * delta);
    count = count_real_steps(start, limit, select(is_backwards, scalar_like(delta, 0), delta),
                             node.key("count"));
  } else {
    const int64_t step = node.scalar(2);
    const Dim from = node.sizes(0)[0];
    const Dim to = node.sizes(1)[0];
    count = count_steps(from, to, step);
    if (!(step > 0 ? node.graph().assume_at_most(from, to) : node.graph().assume_at_most(to, from)))
      invalid("steps of ", step, " do not lead from ", from.to_string(), " to ", to.to_string());
  }
  return cast(cast(iota(node.graph(), count), start.dtype()) * delta + start, dtype);
}

// The last of several is `stop` itself.
Value import_lin_space(TfNode& node) {
  const Value start = widened(scalar_input(node, 0, "a start"));
  const Value stop = widened(scalar_input(node, 1, "a stop"));
  const Dim count = size_input(node, 2, "a count");
  if (!node.graph().assume_at_most(1, count))
    invalid("the count ", count.to_string(), " must be positive");
  const Value places = iota(node.graph(), count);
  const Value gaps = dim_value(node.graph(), max(count - 1, 1));
  const Value points =
      start + cast(places, start.dtype()) * ((stop - start) / cast(gaps, start.dtype()));
  return cast(select(equal(places, gaps), stop, points), node.input(0).dtype());
}

// A size of -1 takes what is left. A symbolic size is assumed not to be -1.
Value import_reshape(TfNode& node) {
  Graph& graph = node.graph();
  const Value x = node.input(0);
  if (node.input(1).rank() > 1) expect_rank(node.input(1), "a shape", 1);
  const Shape asked = node.sizes(1);
  Shape shape = asked;
  if (const auto open = std::ranges::find(shape, Dim(-1)); open != shape.end()) {
    *open = 1;
    expect_non_negative(graph, "the other sizes", shape);
    // If there are zeros, it is what the sizes that are not zero leave.
    const bool has_zeros = !graph.assume_at_most(1, product(shape));
    const auto count = [&](const Shape& sizes) {
      Dim total = 1;
      for (const Dim& size : sizes) total = total * (has_zeros ? max(size, 1) : size);
      return total;
    };
    *open = floor_div(count(x.shape()), count(shape));
  }
  expect_non_negative(graph, "the shape", shape);
  if (!graph.assume_equal(product(shape), product(x.shape())))
    invalid("cannot reshape ", to_string(x.shape()), " to ", to_string(asked));
  return reshape(x, shape);
}

// An axis may be named twice.
Ints distinct_axes(Ints axes, int64_t rank) {
  for (int64_t& axis : axes) axis = normalize_axis(axis, rank);
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

Value import_squeeze(TfNode& node) {
  const Value x = node.input(0);
  const Ints axes = distinct_axes(node.list("squeeze_dims"), x.rank());
  return squeezed(x, axes.empty() ? unit_axes(x) : axes);
}

Value import_expand_dims(TfNode& node) {
  return expanded(node.input(0), normalize_axis(node.scalar(1), node.input(0).rank() + 1));
}

Value import_transpose(TfNode& node) {
  expect_rank(node.input(1), "a permutation", 1);
  return transpose(node.input(0), normalize_axes(node.ints(1), node.input(0).rank()));
}

Value import_tile(TfNode& node) { return tiled(node.input(0), shape_input(node, 1)); }

Value import_pack(TfNode& node) {
  Values parts = node.inputs();
  const Shape shape = node.input(0).shape();
  const int64_t axis = normalize_axis(node.integer("axis", 0), std::ssize(shape) + 1);
  for (Value& part : parts) {
    expect_shape(part, "an operand", shape);
    part = expanded(part, axis);
  }
  return parts.size() == 1 ? parts[0] : emit("Concat", parts, {{"axis", axis}});
}

Values import_unpack(TfNode& node) {
  const Value x = node.input(0);
  const int64_t axis = normalize_axis(node.integer("axis", 0), x.rank());
  Values parts = split(x, axis, Shape(result_count(node, "num"), 1));
  for (Value& part : parts) part = squeezed(part, {axis});
  return parts;
}

Value joined(const Values& parts, int64_t axis) {
  if (parts.empty()) invalid("there is nothing to join");
  return emit("Concat", parts, {{"axis", normalize_axis(axis, parts[0].rank())}});
}

Value import_concat_v2(TfNode& node) {
  const size_t last = std::max<int64_t>(node.num_inputs() - 1, 0);
  return joined(node.inputs(0, last), node.scalar(last));
}

Values import_split(TfNode& node) {
  const Value x = node.input(1);
  const int64_t axis = normalize_axis(node.scalar(0), x.rank());
  const int64_t count = result_count(node, "num_split");
  return split(x, axis, Shape(count, floor_div(x.dim(axis), std::max<int64_t>(count, 1))));
}

// One size may be -1, for the rest.
Values import_split_v(TfNode& node) {
  const Value x = node.input(0);
  const int64_t axis = normalize_axis(node.scalar(2), x.rank());
  Shape sizes = node.sizes(1);
  expect_length("size_splits", std::ssize(sizes), result_count(node, "num_split"));
  if (const auto open = std::ranges::find(sizes, Dim(-1)); open != sizes.end()) {
    Dim rest = x.dim(axis) - 1;
    for (const Dim& size : sizes) rest = rest - size;
    *open = rest;
  }
  expect_non_negative(node.graph(), "the sizes", sizes);
  return split(x, axis, sizes);
}

// A size of -1 reaches to the end.
Value import_slice(TfNode& node) {
  Graph& graph = node.graph();
  const Value x = node.input(0);
  expect_shape(node.input(1), "starts", {x.rank()});
  expect_shape(node.input(2), "sizes", {x.rank()});
  const Shape starts = node.sizes(1);
  Shape sizes = node.sizes(2);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (sizes[axis] == -1) sizes[axis] = x.dim(axis) - starts[axis];
    if (!graph.assume_at_most(0, starts[axis]) ||
        !graph.assume_at_most(starts[axis] + sizes[axis], x.dim(axis)))
      invalid("a slice of ", to_string(sizes), " at ", to_string(starts), " leaves ",
              to_string(x.shape()));
  }
  return emit("Slice", {x}, {{"starts", starts}, {"sizes", sizes}, {"steps", Ints(x.rank(), 1)}});
}

// Inputs 1 to 3 and the masks are Python's subscripts: bit i of a mask concerns subscript i.
Value subscripted(TfNode& node, Value x) {
  expect_rank(node.input(3), "strides", 1);
  const Ints steps = node.ints(3);
  const int64_t count = std::ssize(steps);
  if (count >= 32) invalid(count, " subscripts are too many");
  expect_shape(node.input(1), "starts", {count});
  expect_shape(node.input(2), "ends", {count});
  const Shape starts = node.sizes(1);
  const Shape ends = node.sizes(2);
  const auto mask = [&](const char* name) {
    return [bits = node.integer(name, 0)](int64_t i) { return (bits >> i & 1) != 0; };
  };
  const auto lacks_start = mask("begin_mask");
  const auto lacks_end = mask("end_mask");
  const auto is_ellipsis = mask("ellipsis_mask");
  const auto is_new_axis = mask("new_axis_mask");
  const auto is_index = mask("shrink_axis_mask");

  int64_t spare_axes = x.rank();
  int ellipses = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (is_ellipsis(i)) ++ellipses;
    if (!is_ellipsis(i) && !is_new_axis(i)) --spare_axes;
  }
  if (spare_axes < 0) invalid("too many subscripts for ", to_string(x.shape()));
  if (ellipses > 1) invalid("a subscript may have only one ellipsis");

  Slicer slicer(x);
  for (int64_t i = 0; i < count; ++i) {
    const bool forward = steps[i] > 0;
    if (is_ellipsis(i)) {
      slicer.keep_whole(spare_axes);
    } else if (is_new_axis(i)) {
      slicer.add_axis();
    } else if (is_index(i)) {
      if (!forward) invalid("an index cannot have the step ", steps[i]);
      slicer.pick(starts[i]);
    } else {
      slicer.keep_range(lacks_start(i) ? Dim(forward ? 0 : -1) : starts[i],
                        lacks_end(i) ? Dim(forward ? Slicer::kFar : -Slicer::kFar) : ends[i],
                        steps[i]);
    }
  }
  return slicer.finish();
}

// The same subscripts pick the places from a tensor of them.
Value import_strided_update(TfNode& node) {
  const Value x = node.input(0);
  const Value places =
      subscripted(node, reshape(iota(node.graph(), product(x.shape())), x.shape()));
  return reshape(emit("Scatter", {flat(x), places, broadcast(node.input(4), places.shape())}),
                 x.shape());
}

// The update moves back from its starts as far as it must to fit.
Value import_dynamic_update(TfNode& node) {
  Graph& graph = node.graph();
  const Value x = node.input(0);
  const Value update = node.input(1);
  expect_rank(update, "an update", x.rank());
  expect_shape(node.input(2), "starts", {x.rank()});
  const Value starts = cast(node.input(2), DType::int64);
  Value places = dim_value(graph, 0);
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim room = x.dim(axis) - update.dim(axis);
    if (!graph.assume_at_most(0, room))
      invalid("an update of ", to_string(update.shape()), " does not fit ", to_string(x.shape()));
    const Value start =
        minimum(emit("Relu", {slice_axis(starts, 0, axis, 1)}), dim_value(graph, room));
    places = places * dim_value(graph, x.dim(axis)) + start +
             iota_along(graph, update.dim(axis), axis, x.rank());
  }
  return reshape(emit("Scatter", {flat(x), places, update}), x.shape());
}

Value import_pad(TfNode& node) {
  const Value x = node.input(0);
  const auto [low, high] = margins_input(node, 1, x.rank());
  return pad(x, node.op() == "PadV2" ? scalar_input(node, 2, "a fill value") : zero_like(x), low,
             high);
}

// A mirror image is never itself mirrored.
Value import_mirror_pad(TfNode& node) {
  const Value x = node.input(0);
  const auto mode = node.required<std::string>("mode");
  if (mode != "REFLECT" && mode != "SYMMETRIC") invalid("unknown mode '", mode, "'");
  const auto [low, high] = margins_input(node, 1, x.rank());
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!node.graph().assume_at_most(max(low[axis], high[axis]),
                                     x.dim(axis) - (mode == "REFLECT" ? 1 : 0)))
      invalid("axis ", axis, " of ", to_string(x.shape()), " is too short for its padding");
  }
  return continued(x, low, high, mode == "REFLECT" ? "reflect" : "symmetric");
}

Value import_reverse(TfNode& node) {
  Value x = node.input(0);
  expect_shape(node.input(1), "flags", {x.rank()});
  const Ints flags = node.graph().fixed(node.read_sizes(cast(node.input(1), DType::int64), "axes"));
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (flags[axis] != 0) x = reversed(x, axis);
  }
  return x;
}

Value import_reverse_v2(TfNode& node) {
  Value x = node.input(0);
  expect_rank(node.input(1), "axes", 1);
  for (const int64_t axis : normalize_axes(node.ints(1), x.rank())) x = reversed(x, axis);
  return x;
}

Value import_reverse_sequence(TfNode& node) {
  const Value x = node.input(0);
  const Ints axes = {node.integer("batch_dim", 0), node.required<int64_t>("seq_dim")};
  for (const int64_t axis : axes) expect_axis(axis, x.rank());
  if (axes[0] == axes[1])
    invalid("axis ", axes[0], " cannot be both the batch's and the sequences'");
  return reversed_sequences(x, node.input(1), axes[0], axes[1]);
}

Value import_roll(TfNode& node) {
  Value x = node.input(0);
  expect_shape(node.input(1), "shifts", node.input(2).shape());
  const Value shifts = flat(cast(node.input(1), DType::int64));
  const Ints axes = node.ints(2);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    const int64_t axis = normalize_axis(axes[i], x.rank());
    const Value sources = iota(node.graph(), x.dim(axis)) - slice_axis(shifts, 0, i, 1);
    x = gather(x, floored_remainder(sources, dim_value(node.graph(), max(x.dim(axis), 1))), axis);
  }
  return x;
}

}  // namespace

RuleTable array_rules() {
  return {
      {"Shape", import_shape},
      {"ShapeN", import_shape},
      {"Size", [](TfNode& n) { return sizes_as_result(n, {}, {product(n.input(0).shape())}); }},
      {"Rank",
       [](TfNode& n) {
         return n.graph().add_sizes({DType::int32, {}}, {n.input(0).rank()});
       }},
      {"EnsureShape", import_ensure_shape},
      {"BroadcastArgs", import_broadcast_args},
      {"Fill", import_fill},
      {"Empty", import_empty},
      {"ZerosLike", [](TfNode& n) { return broadcast(zero_like(n.input(0)), n.input(0).shape()); }},
      {"OnesLike",
       [](TfNode& n) { return broadcast(scalar_like(n.input(0), 1), n.input(0).shape()); }},
      {"Range", import_range},
      {"LinSpace", import_lin_space},
      {"Reshape", import_reshape},
      {"Squeeze", import_squeeze},
      {"ExpandDims", import_expand_dims},
      {"Transpose", import_transpose},
      {"ConjugateTranspose", [](TfNode& n) { return conjugate(import_transpose(n)); }},
      {"BroadcastTo", [](TfNode& n) { return broadcast(n.input(0), shape_input(n, 1)); }},
      {"Tile", import_tile},
      {"Pack", import_pack},
      {"Unpack", import_unpack},
      {"Concat", [](TfNode& n) { return joined(n.inputs(1), n.scalar(0)); }},
      {"ConcatV2", import_concat_v2},
      {"Split", import_split},
      {"SplitV", import_split_v},
      {"Slice", import_slice},
      {"StridedSlice", [](TfNode& n) { return subscripted(n, n.input(0)); }},
      {"TensorStridedSliceUpdate", import_strided_update},
      {"XlaDynamicUpdateSlice", import_dynamic_update},
      {"Pad", import_pad},
      {"PadV2", import_pad},
      {"MirrorPad", import_mirror_pad},
      {"Reverse", import_reverse},
      {"ReverseV2", import_reverse_v2},
      {"ReverseSequence", import_reverse_sequence},
      {"Roll", import_roll},
  };
}

}  // namespace tenon::tensorflow
