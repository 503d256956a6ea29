// The ops that read or write at computed places. TensorFlow's indices never count from the end.
#include <cfloat>
#include <cmath>

#include "core/ops/arrays.h"
#include "core/ops/indices.h"
#include "frontends/tensorflow/operands.h"

namespace tenon::tensorflow {
namespace {

Value checked(Value indices, const Dim& size) {
  return checked_indices(without_wrapping(indices, size), size);
}

// The first `batch_rank` axes of `x` and of the indices go together.
Value batched_gather(Value x, Value indices, int64_t axis, int64_t batch_rank) {
  if (batch_rank == 0) return gather(x, without_wrapping(indices, x.dim(axis)), axis);
  if (batch_rank < 0 || batch_rank > indices.rank() || batch_rank > axis) {
    invalid("cannot index axis ", axis, " of ", to_string(x.shape()), " by ",
            to_string(indices.shape()), " with ", batch_rank, " batch axes");
  }
  const Shape points = subshape(indices.shape(), batch_rank, indices.rank());
  const Shape batch = subshape(x.shape(), 0, batch_rank);
  expect_shape(indices, "indices", concatenated(batch, points));
  const Shape outer = subshape(x.shape(), 0, axis);
  const Value starts = reshape(iota(x.graph(), product(outer)) * dim_value(x.graph(), x.dim(axis)),
                               concatenated(outer, Shape(points.size(), 1)));
  const Value offsets =
      reshape(checked(indices, x.dim(axis)),
              concatenated(concatenated(batch, Shape(axis - batch_rank, 1)), points));
  const Shape rows =
      concatenated({product(outer) * x.dim(axis)}, subshape(x.shape(), axis + 1, x.rank()));
  return gather(reshape(x, rows), starts + offsets, 0);
}

Value import_gather(TfNode& node) {
  const Value x = node.input(0);
  const Value indices = node.input(1);
  node.ignore("validate_indices");  // TensorFlow does too
  const int64_t batch_dims = node.integer("batch_dims", 0);
  const int64_t batch_rank = batch_dims < 0 ? batch_dims + indices.rank() : batch_dims;
  return batched_gather(x, indices,
                        normalize_axis(node.op() == "GatherV2" ? node.scalar(2) : 0, x.rank()),
                        batch_rank);
}

// The last axis of `indices` holds coordinates in `x`.
Rows rows_at(TfNode& node, Value x, Value indices) {
  const std::string policy = node.text("bad_indices_policy", "");
  if (!policy.empty() && policy != "DEFAULT" && policy != "ERROR")
    unimplemented("the bad_indices_policy '", policy, "' is not supported");
  Dim longest = 0;
  for (const Dim& size : x.shape()) longest = max(longest, size);
  return indexed_rows(x, without_wrapping(indices, longest), 0);
}

Value import_gather_nd(TfNode& node) {
  const Rows rows = rows_at(node, node.input(0), node.input(1));
  return gather(rows.data, rows.positions, 0);
}

// Bools and complex numbers are combined as real numbers.
Value combined(Value x, Value places, Value updates, const std::string& kind) {
  const DType dtype = expect_dtype({x, updates}, Domain::kValues);
  if (kind != "replace" && dtype == DType::bool_) {
    return cast(combined(cast(x, DType::uint8), places, cast(updates, DType::uint8),
                         kind == "sum" ? "max" : kind),
                dtype);
  }
  if (kind == "replace" || !is_complex(dtype))
    return emit("Scatter", {x, places, updates}, {{"kind", kind}});
  if (kind != "sum") unimplemented(name(dtype), " is not supported");
  const DType real = real_dtype(dtype);
  return emit("Complex", {combined(cast(x, real), places, cast(updates, real), kind),
                          combined(emit("Imag", {x}), places, emit("Imag", {updates}), kind)});
}

// A vector of indices holds single coordinates.
Value scattered(TfNode& node, Value x, Value indices, Value updates, const std::string& kind) {
  const Rows rows = rows_at(node, x, indices.rank() == 1 ? expanded(indices, 1) : indices);
  return reshape(combined(rows.data, rows.positions, updates, kind), x.shape());
}

auto tensor_scatter(const char* kind) {
  return [kind](TfNode& node) {
    return scattered(node, node.input(0), node.input(1), node.input(2), kind);
  };
}

Value import_scatter_nd(TfNode& node) {
  const Value zeros = broadcast(zero_like(node.input(1)), shape_input(node, 2));
  return scattered(node, zeros, node.input(0), node.input(1), "sum");
}

// What combining starts from. For floats, it is finite.
double starting_value(const std::string& kind, DType dtype) {
  if (kind == "sum" || kind == "prod") return kind == "sum" ? 0 : 1;
  double largest = DBL_MAX;
  if (dtype == DType::float32) largest = FLT_MAX;
  if (dtype == DType::bfloat16) largest = 0x1.fep127;
  if (dtype == DType::float16) largest = 0x1.ffcp15;
  return kind == "min" ? largest : -largest;
}

// The rows of `data` combined into `count` rows, each into the one that its id names.
Value segments(Value data, Value ids, const Dim& count, const std::string& kind) {
  if (ids.rank() > data.rank())
    invalid("the ids ", to_string(ids.shape()), " do not fit data of ", to_string(data.shape()));
  const Value start =
      cast(scalar_like(data, starting_value(kind, data.dtype())), widened(data).dtype());
  const Shape shape = concatenated({count}, subshape(data.shape(), ids.rank(), data.rank()));
  return cast(combined(broadcast(start, shape), ids, widened(data), kind), data.dtype());
}

// Rows with a negative id go to a spare segment in front.
auto unsorted_segments(const char* kind) {
  return [kind](TfNode& node) {
    const Value ids = cast(node.input(1), DType::int64);
    const Dim count = size_input(node, 2, "a number of segments");
    expect_non_negative(node.graph(), "the number of segments", {count});
    const Value all =
        segments(node.input(0), maximum(ids, scalar_like(ids, -1)) + 1, count + 1, kind);
    return slice_axis(all, 0, 1, count);
  };
}

// One more than the greatest index, or 0 if there is none.
Dim count_needed(TfNode& node, Value indices) {
  return read_count(reduce(indices + 1, "max", {0}), node.key("count"));
}

// `kind` may also be "mean" or "sqrtn". An empty segment gives 0, or 1 for "prod".
Value sorted_segments(TfNode& node, Value data, size_t ids_index, const std::string& kind) {
  expect_rank_at_least(data, 1);
  expect_shape(node.input(ids_index), "segment ids", {data.dim(0)});
  const Value ids = cast(node.input(ids_index), DType::int64);
  const Value previous = slice_axis(pad(ids, zero_like(ids), {1}, {0}), 0, 0, ids.dim(0));
  node.require(at_most(previous, ids), "the segment ids must ascend, from 0 or more");
  const Dim count = node.op().ends_with("WithNumSegments")
                        ? size_input(node, ids_index + 1, "a number of segments")
                        : count_needed(node, ids);
  if (kind == "sum" || kind == "prod") return segments(data, ids, count, kind);
  const Value sizes = leading(
      segments(broadcast(scalar_like(ids, 1), ids.shape()), ids, count, "sum"), data.rank());
  if (kind == "min" || kind == "max") {
    const Value start = scalar_like(data, kind == "min" ? HUGE_VAL : -HUGE_VAL);
    const Shape shape = concatenated({count}, subshape(data.shape(), 1, data.rank()));
    return select(is_zero(sizes), zero_like(data),
                  combined(broadcast(start, shape), ids, data, kind));
  }
  const Value sums = segments(widened(data), ids, count, "sum");
  const Value divisors = cast(maximum(sizes, scalar_like(sizes, 1)), sums.dtype());
  return cast(sums / (kind == "mean" ? divisors : sqrt(divisors)), data.dtype());
}

auto dense_segments(const char* kind) {
  return [kind](TfNode& node) { return sorted_segments(node, node.input(0), 1, kind); };
}

auto sparse_segments(const char* kind) {
  return [kind](TfNode& node) {
    node.ignore("sparse_gradient");
    expect_rank_at_least(node.input(0), 1);
    expect_rank(node.input(1), "indices", 1);
    return sorted_segments(node, batched_gather(node.input(0), node.input(1), 0, 0), 2, kind);
  };
}

// `data` with the axes that it shares with `indices` joined into one.
Value one_row_each(Value data, Value indices) {
  expect_rank_at_least(data, indices.rank());
  const Shape row = subshape(data.shape(), indices.rank(), data.rank());
  expect_shape(data, "data", concatenated(indices.shape(), row));
  return reshape(data, concatenated({product(indices.shape())}, row));
}

Values import_dynamic_partition(TfNode& node) {
  const int64_t count = result_count(node, "num_partitions");
  const Value rows = one_row_each(node.input(0), node.input(1));
  const Value owners = checked(flat(node.input(1)), count);
  Values parts;
  for (int64_t i = 0; i < count; ++i) {
    const Value places =
        true_positions(equal(owners, dim_value(node.graph(), i)), node.key(cat(i)));
    parts.push_back(gather(rows, places, 0));
  }
  return parts;
}

// The first half of the inputs are indices, and the second their data.
Value import_dynamic_stitch(TfNode& node) {
  const int64_t half = (node.num_inputs() + 1) / 2;
  Values indices;
  Values rows;
  for (int64_t i = 0; i < half; ++i) {
    indices.push_back(flat(cast(node.input(i), DType::int64)));
    rows.push_back(one_row_each(node.input(half + i), node.input(i)));
  }
  if (rows.empty()) invalid("there is nothing to join");
  const Value places = emit("Concat", indices, {{"axis", 0}});
  const Value updates = emit("Concat", rows, {{"axis", 0}});
  Shape shape = updates.shape();
  shape[0] = count_needed(node, places);
  return emit("Scatter",
              {broadcast(zero_like(updates), shape), without_wrapping(places, shape[0]), updates});
}

Value import_invert_permutation(TfNode& node) {
  const Value order = node.input(0);
  expect_rank(order, "a permutation", 1);
  const Value inverse = emit("ArgSort", {order}, {{"axis", 0}});
  const Value sorted = cast(gather(order, inverse, 0), DType::int64);
  node.require(equal(sorted, iota(node.graph(), order.dim(0))), "the input is not a permutation");
  return cast(inverse, order.dtype());
}

Value import_one_hot(TfNode& node) {
  const Value indices = cast(node.input(0), DType::int64);
  const int64_t axis = node.integer("axis", -1);
  if (axis != -1) expect_axis(axis, indices.rank() + 1);
  const Value is_on =
      one_hot(indices, size_input(node, 1, "a depth"), axis < 0 ? indices.rank() : axis);
  return select(is_on, scalar_input(node, 2, "an on_value"), scalar_input(node, 3, "an off_value"));
}

}  // namespace

RuleTable indexing_rules() {
  return {
      {"Gather", import_gather},
      {"GatherV2", import_gather},
      {"GatherNd", import_gather_nd},
      {"ScatterNd", import_scatter_nd},
      {"TensorScatterUpdate", tensor_scatter("replace")},
      {"TensorScatterAdd", tensor_scatter("sum")},
      {"TensorScatterSub",
       [](TfNode& n) { return scattered(n, n.input(0), n.input(1), -n.input(2), "sum"); }},
      {"TensorScatterMin", tensor_scatter("min")},
      {"TensorScatterMax", tensor_scatter("max")},
      {"UnsortedSegmentSum", unsorted_segments("sum")},
      {"UnsortedSegmentProd", unsorted_segments("prod")},
      {"UnsortedSegmentMin", unsorted_segments("min")},
      {"UnsortedSegmentMax", unsorted_segments("max")},
      {"SegmentSum", dense_segments("sum")},
      {"SegmentProd", dense_segments("prod")},
      {"SegmentMin", dense_segments("min")},
      {"SegmentMax", dense_segments("max")},
      {"SegmentMean", dense_segments("mean")},
      {"SparseSegmentSum", sparse_segments("sum")},
      {"SparseSegmentMean", sparse_segments("mean")},
      {"SparseSegmentSqrtN", sparse_segments("sqrtn")},
      {"SparseSegmentSumWithNumSegments", sparse_segments("sum")},
      {"SparseSegmentMeanWithNumSegments", sparse_segments("mean")},
      {"SparseSegmentSqrtNWithNumSegments", sparse_segments("sqrtn")},
      {"DynamicPartition", import_dynamic_partition},
      {"DynamicStitch", import_dynamic_stitch},
      {"ParallelDynamicStitch", import_dynamic_stitch},
      {"InvertPermutation", import_invert_permutation},
      {"OneHot", import_one_hot},
  };
}

}  // namespace tenon::tensorflow
