// The ops that find elements by their values.
#include <algorithm>
#include <bit>

#include "core/ops/indices.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {
namespace {

auto arg(const char* kind) {
  return [kind](OnnxNode& node) {
    const Value x = node.input(0);
    const int64_t axis = normalize_axis(node.integer("axis", 0), x.rank());
    const Value found = arg_extreme(x, kind, axis, node.flag("select_last_index"));
    return node.flag("keepdims", true) ? found : reshape(found, without_axes(x.shape(), {axis}));
  };
}

Values import_top_k(OnnxNode& node) {
  const Value x = node.input(0);
  const int64_t axis = normalize_axis(node.integer("axis", -1), x.rank());
  const Shape count = node.opset() < 10 ? Shape{node.required<int64_t>("k")} : node.sizes(1);
  expect_length("K", std::ssize(count), 1);
  node.ignore("sorted");  // any order will do without it
  const Value indices =
      emit("ArgTop", {x},
           {{"axis", axis}, {"count", count}, {"descending", node.flag("largest", true)}});
  return {take_along(x, indices, axis), indices};
}

Value import_non_zero(OnnxNode& node) {
  const Value x = node.input(0);
  const Value mask = x.dtype() == DType::bool_ ? x : emit("Not", {equal(x, zero_like(x))});
  const Value positions = true_positions(flat(mask), node.key("count"));
  if (x.rank() == 1) return reshape(positions, {1, positions.dim(0)});
  Shape strides;
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    strides.push_back(product(subshape(x.shape(), axis + 1, x.rank())));
  const auto column = [&](const Shape& values) {
    return node.graph().add_sizes({DType::int64, {x.rank(), 1}}, values);
  };
  return emit("Rem", {positions / column(strides), column(x.shape())});
}

// The data and its axis, or without an axis the data as a vector.
std::pair<Value, int64_t> data_and_axis(OnnxNode& node) {
  const Value x = node.input(0);
  const std::optional<int64_t> axis = node.find<int64_t>("axis");
  return {axis ? x : flat(x), axis ? normalize_axis(*axis, x.rank()) : 0};
}

Value import_compress(OnnxNode& node) {
  const auto [x, axis] = data_and_axis(node);
  return gather(x, true_positions(node.input(1), node.key("count")), axis);
}

Value sorting_order(Value x) { return emit("ArgSort", {x}, {{"axis", 0}}); }

// For each element, how many different values are smaller. All NaNs are one value.
Value dense_ranks(Value x) {
  const Value order = sorting_order(flat(x));
  const Value sorted = gather(flat(x), order, 0);
  const Value previous =
      gather(sorted, maximum(iota(x.graph(), sorted.dim(0)) - 1, zero_like(order)), 0);
  const Value rises =
      emit("And", {emit("Not", {equal(sorted, previous)}), equal(previous, previous)});
  const Value ranks = emit("Scan", {cast(rises, DType::int64)}, {{"kind", "sum"}, {"axis", 0}});
  return reshape(emit("Scatter", {order, order, ranks}), x.shape());
}

// The same for the rows of a matrix, in dictionary order. Each round ranks pairs of columns.
Value dense_row_ranks(Value x) {
  Graph& graph = x.graph();
  const Dim rows = x.dim(0);
  const int64_t length = graph.fixed({x.dim(1)})[0];
  auto columns = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(length)));
  const Dim base = rows * columns;
  if (columns > 1 && !graph.assume_at_most(base, INT32_MAX))
    unimplemented(to_string(x.shape()), " has too many elements");
  Value ranks = dense_ranks(x);
  ranks = pad(ranks, zero_like(ranks), {0, 0}, {0, columns - length});
  for (; columns > 1; columns /= 2) {
    const Value pairs = reshape(ranks, {rows, columns / 2, 2});
    ranks = dense_ranks(slice_axis(pairs, 2, 0, 1) * dim_value(graph, base) +
                        slice_axis(pairs, 2, 1, 1));
  }
  return reshape(ranks, {rows});
}

Values import_unique(OnnxNode& node) {
  const auto [x, axis] = data_and_axis(node);
  Ints perm = axis_range(0, x.rank());
  std::rotate(perm.begin(), perm.begin() + axis, perm.begin() + axis + 1);
  const Value moved = transpose(x, perm);
  Value inverse = dense_row_ranks(reshape(moved, flattened(moved.shape(), 1)));
  const Dim count = read_count(reduce(inverse + 1, "max", {0}), node.key("count"));

  const auto for_each_value = [&](const char* kind, const Dim& start, Value updates) {
    const Value blank = broadcast(dim_value(node.graph(), start), {count});
    return emit("Scatter", {blank, inverse, broadcast(updates, inverse.shape())}, {{"kind", kind}});
  };
  Value firsts = for_each_value("min", kMaxElements, iota(node.graph(), x.dim(axis)));
  Value counts = for_each_value("sum", 0, scalar_like(inverse, 1));
  if (!node.flag("sorted", true)) {
    const Value order = sorting_order(firsts);
    firsts = gather(firsts, order, 0);
    counts = gather(counts, order, 0);
    inverse = gather(sorting_order(order), inverse, 0);
  }
  return {gather(x, firsts, axis), firsts, inverse, counts};
}

}  // namespace

RuleTable search_rules() {
  return {
      {"ArgMax", arg("max")},       {"ArgMin", arg("min")},        {"TopK", import_top_k},
      {"NonZero", import_non_zero}, {"Compress", import_compress}, {"Unique", import_unique},
  };
}

}  // namespace tenon::onnx
