// Ragged and sparse tensors, and counting into bins. All are formulas over the core's ops.
#include <algorithm>

#include "core/ops/indices.h"
#include "frontends/rows.h"
#include "frontends/tensorflow/operands.h"
#include "frontends/tensorflow/ragged.h"
#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {
namespace {

Value is_natural(Value x) { return at_most(zero_like(x), x); }
Value is_below(Value x, const Dim& limit) { return less(x, dim_value(x.graph(), limit)); }
Value times(Value x, const Dim& factor) { return x * dim_value(x.graph(), factor); }
// As `scatter_into` takes them.
Value kept_if(Value condition, Value positions) {
  return select(condition, positions, scalar_like(positions, -1));
}

Value index_vector(Value x, std::string_view what) {
  expect_dtype({x}, Domain::kIntegers);
  expect_rank(x, what, 1);
  return cast(x, DType::int64);
}

// Each element less the one before it, or less `first`.
Value differences(Value x, double first) {
  return x - slice_axis(pad(x, scalar_like(x, first), {1}, {0}), 0, 0, x.dim(0));
}

Value column_of(Value matrix, int64_t column) { return flat(slice_axis(matrix, 1, column, 1)); }

// ---- Ragged tensors ----

// One ragged axis.
struct Partition {
  Value lengths;
  Places places;
};

Partition from_splits(TfNode& node, Value splits, const Dim& total) {
  const Value lengths = row_lengths(node, splits, total);
  return {lengths, places_of(lengths, total)};
}

Partition from_row_ids(TfNode& node, Value rows, const Dim& count) {
  node.require(both(is_natural(differences(rows, 0)), is_below(rows, count)),
               "the row ids must ascend from 0, and be less than the number of rows");
  const Value lengths = lengths_of(rows, count);
  return {lengths, {rows, iota(node.graph(), rows.dim(0)) - gather(splits_of(lengths), rows, 0)}};
}

// The sizes that the result must have, with -1 where that is open.
Shape wanted_shape(TfNode& node, int64_t rank) {
  const bool has_rank = node.input(0).rank() > 0;
  const Shape shape = node.sizes(0);
  if (has_rank ? std::ssize(shape) != rank : !node.graph().assume_equal(shape[0], -1))
    invalid("the shape ", to_string(shape), " does not suit a tensor of rank ", rank);
  return has_rank ? shape : Shape(rank, -1);
}

bool is_open(Graph& graph, const Dim& size) {
  if (graph.assume_at_most(0, size)) return false;
  if (!graph.assume_equal(size, -1)) invalid("a size cannot be ", size.to_string());
  return true;
}

// It follows each row, and at last each value, to its position in the result.
Value import_to_tensor(TfNode& node) {
  Graph& graph = node.graph();
  const Value values = node.input(1);
  const Value fill = node.input(2);
  Values parts = node.any_inputs(3);
  auto kinds = node.required<Strings>("row_partition_types");
  node.ignore("num_row_partition_tensors");
  expect_rank_at_least(values, 1);
  const bool has_first = !kinds.empty() && kinds[0] == "FIRST_DIM_SIZE";
  if (kinds.size() != parts.size() || std::ssize(kinds) < (has_first ? 2 : 1))
    invalid("expected a partition for each of row_partition_types, and at least one");
  if (!has_first && kinds[0] != "ROW_SPLITS") invalid("the first partition cannot be ", kinds[0]);
  if (has_first) {
    parts.erase(parts.begin());
    kinds.erase(kinds.begin());
  }
  for (Value& part : parts) part = index_vector(part, "a partition");
  const auto rows_in = [&](size_t level) {
    if (level == parts.size()) return values.dim(0);
    if (kinds[level] == "ROW_SPLITS") return max(parts[level].dim(0) - 1, 0);
    if (kinds[level - 1] == "VALUE_ROWIDS") return parts[level - 1].dim(0);
    return read_count(longest_of(parts[level - 1]), node.key(cat("rows", level)));
  };

  Shape shape = wanted_shape(node, std::ssize(parts) + values.rank());
  const Dim first = has_first ? count_input(node, 3, "the number of rows") : rows_in(0);
  if (is_open(graph, shape[0])) shape[0] = first;
  Value positions = iota(graph, first);
  if (shape[0] != first) positions = kept_if(is_below(positions, shape[0]), positions);
  for (size_t level = 0; level < parts.size(); ++level) {
    const bool is_splits = kinds[level] == "ROW_SPLITS";
    if (!is_splits && kinds[level] != "VALUE_ROWIDS")
      invalid("partition ", level, " cannot be ", kinds[level]);
    const auto [lengths, places] = is_splits ? from_splits(node, parts[level], rows_in(level + 1))
                                             : from_row_ids(node, parts[level], positions.dim(0));
    expect_shape(lengths, "the rows of a partition", positions.shape());
    Dim& width = shape[level + 1];
    if (is_open(graph, width))
      width = read_count(longest_of(lengths), node.key(cat("width", level)));
    const Value row = gather(positions, places.rows, 0);
    positions = kept_if(both(is_natural(row), is_below(places.columns, width)),
                        times(row, width) + places.columns);
  }
  expect_shape(positions, "the innermost partition", {values.dim(0)});

  const Shape outer = subshape(shape, 0, std::ssize(parts) + 1);
  const Shape inner = subshape(values.shape(), 1, values.rank());
  for (size_t axis = 0; axis < inner.size(); ++axis) {
    const Dim& size = shape[outer.size() + axis];
    if (!is_open(graph, size) && !graph.assume_equal(size, inner[axis]))
      invalid("the shape ", to_string(shape), " does not suit values of shape ",
              to_string(values.shape()));
  }
  if (fill.rank() > std::ssize(inner)) invalid("the default value has too many axes");
  return reshape(scatter_into(fill, product(outer), positions, values), concatenated(outer, inner));
}

Values import_to_sparse(TfNode& node) {
  Graph& graph = node.graph();
  const auto levels = node.required<int64_t>("RAGGED_RANK");
  if (levels < 1 || levels != node.num_inputs() - 1) invalid("RAGGED_RANK cannot be ", levels);
  const Value values = node.input(levels);
  expect_rank_at_least(values, 1);
  const auto rows_in = [&](int64_t level) {
    if (level == levels) return values.dim(0);
    return max(index_vector(node.input(level), "splits").dim(0) - 1, 0);
  };
  Values coordinates = {iota(graph, rows_in(0))};
  Values sizes = {dim_value(graph, rows_in(0))};
  const auto add_axis = [&](const Places& places, Value size) {
    for (Value& coordinate : coordinates) coordinate = gather(coordinate, places.rows, 0);
    coordinates.push_back(places.columns);
    sizes.push_back(size);
  };
  for (int64_t level = 0; level < levels; ++level) {
    const auto [lengths, places] = from_splits(node, node.input(level), rows_in(level + 1));
    add_axis(places, longest_of(lengths));
  }
  for (int64_t axis = 1; axis < values.rank(); ++axis) {
    const Dim count = coordinates[0].dim(0);
    const Value size = dim_value(graph, values.dim(axis));
    add_axis(places_of(broadcast(size, {count}), count * values.dim(axis)), size);
  }
  return {side_by_side(coordinates), flat(values), side_by_side(sizes)};
}

// ---- Sparse tensors ----

Value import_sparse_to_dense(TfNode& node) {
  Value indices = cast(node.input(0), DType::int64);
  const Value values = node.input(2);
  if (indices.rank() > 2 || node.input(1).rank() != 1 || values.rank() > 1 ||
      node.input(3).rank() != 0)
    invalid(
        "expected at most a matrix of indices, a vector of sizes, at most a vector of values, and "
        "a scalar");
  if (indices.rank() < 2) indices = reshape(indices, {product(indices.shape()), 1});
  const Shape shape = shape_input(node, 1);
  expect_shape(indices, "the indices", {indices.dim(0), std::ssize(shape)});
  if (values.rank() == 1) expect_shape(values, "the values", {indices.dim(0)});

  Value positions = broadcast(zero_like(indices), {indices.dim(0)});
  Value is_valid = is_natural(positions);
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const Value column = column_of(indices, axis);
    is_valid = both(is_valid, is_within(column, shape[axis]));
    positions = times(positions, shape[axis]) + column;
  }
  const bool is_ordered = node.flag("validate_indices", true);
  if (is_ordered) is_valid = both(is_valid, less(zero_like(positions), differences(positions, -1)));
  node.require(is_valid, is_ordered ? "an index is out of range, out of order or repeated"
                                    : "an index is out of range");
  return reshape(
      scatter_into(node.input(3), product(shape), positions, broadcast(values, positions.shape())),
      shape);
}

// ---- Bins ----

// [count, size]: how often each number below the size is among the values of each row, or the sum
// of their weights. The size and the weights are the node's last inputs.
Value count_into_bins(TfNode& node, Value values, Value rows, const Dim& count) {
  const Dim size = count_input(node, node.num_inputs() - 2, "the size");
  const Value weights = node.input(node.num_inputs() - 1);
  const bool is_binary = node.op() != "Bincount" && node.flag("binary_output");
  const bool has_weights = product(weights.shape()) != 0;
  if (has_weights && !node.graph().assume_at_most(1, product(weights.shape())))
    invalid("the weights cannot be empty");
  if (has_weights) expect_shape(weights, "the weights", values.shape());
  expect_dtype({values}, Domain::kIntegers);
  values = cast(values, DType::int64);
  node.require(is_natural(values), "a value to count is negative");
  const Value positions = kept_if(is_below(values, size), times(rows, size) + values);
  // Counts are made in integers, which stay on the host if they come from text.
  const Value terms =
      has_weights && !is_binary ? weights : broadcast(scalar_like(values, 1), values.shape());
  const Value sums =
      scatter_into(zero_like(terms), count * size, positions, terms, is_binary ? "replace" : "sum");
  return reshape(cast(sums, weights.dtype()), {count, size});
}

Value count_all(TfNode& node, Value values) {
  return flat(count_into_bins(node, values, dim_value(node.graph(), 0), 1));
}

Value import_bincount(TfNode& node) { return count_all(node, node.input(0)); }

Value import_dense_bincount(TfNode& node) {
  const Value x = node.input(0);
  if (x.rank() > 2) invalid("expected a vector or a matrix, got ", to_string(x.type()));
  if (x.rank() < 2) return count_all(node, x);
  return count_into_bins(node, x, iota_along(node.graph(), x.dim(0), 0, 2), x.dim(0));
}

Value import_ragged_bincount(TfNode& node) {
  const Value values = index_vector(node.input(1), "the values");
  const auto [lengths, places] = from_splits(node, node.input(0), values.dim(0));
  return count_into_bins(node, values, places.rows, lengths.dim(0));
}

Value import_sparse_bincount(TfNode& node) {
  const Value indices = node.input(0);
  const Value values = index_vector(node.input(1), "the values");
  const Shape shape = shape_input(node, 2);
  if (shape.empty()) invalid("the dense shape is empty");
  expect_shape(indices, "the indices", {values.dim(0), std::ssize(shape)});
  node.require(both(is_natural(indices), less(indices, node.input(2))), "an index is out of range");
  if (shape.size() == 1) return count_all(node, values);
  return count_into_bins(node, values, column_of(indices, 0), shape[0]);
}

}  // namespace

Dim count_input(TfNode& node, size_t index, std::string_view what) {
  const Dim count = size_input(node, index, what);
  expect_non_negative(node.graph(), what, {count});
  return max(count, 0);
}

Value row_lengths(TfNode& node, Value splits, const Dim& total) {
  Graph& graph = node.graph();
  splits = index_vector(splits, "the row splits");
  if (!graph.assume_at_most(1, splits.dim(0))) invalid("the row splits are empty");
  const Dim count = splits.dim(0) - 1;
  const Value steps = differences(splits, 0);
  const Value ends = both(equal(slice_axis(splits, 0, 0, 1), zero_like(splits)),
                          equal(slice_axis(splits, 0, count, 1), dim_value(graph, total)));
  node.require(both(is_natural(steps), ends),
               "the row splits must ascend from 0 to the number of values");
  return slice_axis(steps, 0, 1, count);
}

RuleTable ragged_rules() {
  return {
      {"Bincount", import_bincount},
      {"DenseBincount", import_dense_bincount},
      {"RaggedBincount", import_ragged_bincount},
      {"RaggedTensorToSparse",
       {import_to_sparse, {"sparse_indices", "sparse_values", "sparse_dense_shape"}}},
      {"RaggedTensorToTensor", import_to_tensor},
      {"SparseBincount", import_sparse_bincount},
      {"SparseToDense", import_sparse_to_dense},
  };
}

}  // namespace tenon::tensorflow
