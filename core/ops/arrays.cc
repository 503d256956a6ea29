#include "core/ops/arrays.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/indices.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

// The whole number in a float scalar, if it follows from the symbols. Exporters cast sizes to
// floats to make a Range of them.
std::optional<Dim> whole_number(Value x) {
  // The difference of two such numbers is exact in float32, and no quotient rounds to a whole one.
  constexpr int64_t kLimit = 1 << 22;
  if (info(x.dtype()).bits < 32) return std::nullopt;
  while (x.is("Reshape")) x = x.node().inputs[0];
  if (const std::optional<double> value = scalar_literal(x)) {
    if (std::abs(*value) > kLimit || std::trunc(*value) != *value) return std::nullopt;
    return static_cast<int64_t>(*value);
  }
  const std::optional<Shape> sizes = x.is("Cast") ? known_sizes(x.node().inputs[0]) : std::nullopt;
  if (!sizes) return std::nullopt;
  const Dim& size = sizes->front();
  if (!x.graph().assume_at_most(-kLimit, size) || !x.graph().assume_at_most(size, kLimit))
    return std::nullopt;
  return size;
}

// The remainder that is never negative.
Value modulo(Value x, const Dim& period) {
  const Value divisor = dim_value(x.graph(), max(period, 1));
  return emit("Rem", {emit("Rem", {x, divisor}) + divisor, divisor});
}

// The elements from `start` on of an axis that goes on past its ends, as `mode` says. An empty one
// has none to give, so the Gather fails.
Value margin(Value x, int64_t axis, const Dim& start, const Dim& size, const std::string& mode) {
  Graph& graph = x.graph();
  const Dim last = x.dim(axis) - 1;
  Value sources = iota(graph, size) + dim_value(graph, start);
  if (mode == "edge") {
    sources = maximum(minimum(sources, dim_value(graph, last)), zero_like(sources));
  } else if (mode == "wrap") {
    sources = modulo(sources, x.dim(axis));
  } else if (mode == "symmetric") {
    sources = modulo(sources, 2 * x.dim(axis));
    sources = minimum(sources, dim_value(graph, 2 * last + 1) - sources);
  } else {
    sources = modulo(sources, 2 * last);
    sources = minimum(sources, dim_value(graph, 2 * last) - sources);
  }
  return gather(x, sources, axis);
}

}  // namespace

Dim count_steps(const Dim& start, const Dim& limit, int64_t step) {
  if (step == 0) invalid("the step is zero");
  return max(step > 0 ? ceil_div(limit - start, step) : ceil_div(start - limit, -Dim(step)), 0);
}

Dim count_real_steps(Value start, Value limit, Value delta, const std::string& key) {
  const std::optional<Dim> step = whole_number(delta);
  const std::optional<Dim> from = step && step->is_constant() ? whole_number(start) : std::nullopt;
  if (const std::optional<Dim> to = from ? whole_number(limit) : std::nullopt)
    return count_steps(*from, *to, step->value());

  const Value steps = emit("Ceil", {(limit - start) / delta});
  const Value is_finite = less(abs(steps), scalar_like(steps, HUGE_VAL));
  const Value count =
      select(is_finite, maximum(steps, scalar_like(steps, 0)), scalar_like(steps, -1));
  Dim size = start.graph().read_sizes(cast(count, DType::int64), key)[0];
  if (!start.graph().assume_at_most(0, size)) invalid("the step is zero, or a bound is not finite");
  return size;
}

Ints unit_axes(Value x) {
  Ints axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) == 1) axes.push_back(axis);
    if (!x.dim(axis).is_constant() && !x.graph().assume_at_most(2, x.dim(axis)))
      x.graph().fixed({x.dim(axis)});
  }
  return axes;
}

Value squeezed(Value x, const Ints& axes) {
  for (const int64_t axis : axes) {
    if (!x.graph().assume_equal(x.dim(axis), 1))
      invalid("axis ", axis, " of ", to_string(x.shape()), " is not of size 1");
  }
  return reshape(x, without_axes(x.shape(), axes));
}

Values split(Value x, int64_t axis, const Shape& sizes) {
  Shape starts = {0};
  for (const Dim& size : sizes) starts.push_back(starts.back() + size);
  if (!x.graph().assume_equal(starts.back(), x.dim(axis))) {
    invalid("parts of ", to_string(sizes), " do not make up axis ", axis, " of ",
            to_string(x.shape()));
  }
  Values parts;
  for (size_t i = 0; i < sizes.size(); ++i)
    parts.push_back(slice_axis(x, axis, starts[i], sizes[i]));
  return parts;
}

// Each axis gets one in front of it, along which it is repeated.
Value tiled(Value x, const Shape& repeats) {
  expect_length("repeats", std::ssize(repeats), x.rank());
  Shape spaced;
  Shape repeated;
  Shape result;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    spaced.insert(spaced.end(), {1, x.dim(axis)});
    repeated.insert(repeated.end(), {repeats[axis], x.dim(axis)});
    result.push_back(repeats[axis] * x.dim(axis));
  }
  return reshape(broadcast(reshape(x, spaced), repeated), result);
}

Value continued(Value x, const Shape& low, const Shape& high, const std::string& mode) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    Values parts = {x};
    if (low[axis] != 0) parts.insert(parts.begin(), margin(x, axis, -low[axis], low[axis], mode));
    if (high[axis] != 0) parts.push_back(margin(x, axis, x.dim(axis), high[axis], mode));
    if (parts.size() > 1) x = emit("Concat", parts, {{"axis", axis}});
  }
  return x;
}

// Whole rows move: those that the axes after both of these make.
Value reversed_sequences(Value x, Value lengths, int64_t batch_axis, int64_t time_axis) {
  expect_shape(lengths, "lengths", {x.dim(batch_axis)});
  const int64_t rank = std::max(batch_axis, time_axis) + 1;
  const Dim num_lengths = x.dim(time_axis) + 1;
  Shape spread(rank, 1);
  spread[batch_axis] = x.dim(batch_axis);
  lengths = reshape(checked_indices(without_wrapping(lengths, num_lengths), num_lengths), spread);
  const Value times = iota_along(x.graph(), x.dim(time_axis), time_axis, rank);
  const Shape front = subshape(x.shape(), 0, rank);
  const Value sources = broadcast(select(less(times, lengths), lengths - times - 1, times), front);
  const Value rows =
      reshape(x, concatenated({product(front)}, subshape(x.shape(), rank, x.rank())));
  return gather(rows, element_positions(front, sources, time_axis), 0);
}

Value diagonal_numbers(Value x) {
  return iota_along(x.graph(), x.dim(-1), 1, 2) - iota_along(x.graph(), x.dim(-2), 0, 2);
}

Value one_hot(Value indices, const Dim& depth, int64_t axis) {
  Shape shape = indices.shape();
  shape.insert(shape.begin() + axis, 1);
  return equal(reshape(indices, shape),
               iota_along(indices.graph(), depth, axis, std::ssize(shape)));
}

Value running(Value x, const std::string& kind, int64_t axis, bool exclusive, bool backwards) {
  if (backwards) x = reversed(x, axis);
  if (exclusive) {
    Shape low(x.rank(), 0);
    low[axis] = 1;
    const Value identity = scalar_like(x, kind == "prod" ? 1 : 0);
    x = slice_axis(pad(x, identity, low, Shape(x.rank(), 0)), axis, 0, x.dim(axis));
  }
  x = emit("Scan", {x}, {{"kind", kind}, {"axis", axis}});
  return backwards ? reversed(x, axis) : x;
}

Value neighbourhood_sums(Value x, int64_t axis, int64_t before, int64_t after) {
  // The graph gets a term for each neighbour.
  constexpr int64_t kMaxTerms = 4096;
  before = std::min({before, x.dim(axis).upper_bound(), kMaxElements});
  after = std::min({after, x.dim(axis).upper_bound(), kMaxElements});
  if (before + after >= kMaxTerms)
    unimplemented("a size of ", before + after + 1, " is over the limit of ", kMaxTerms);
  Shape low(x.rank(), 0);
  Shape high(x.rank(), 0);
  low[axis] = before;
  high[axis] = after;
  const Value padded = pad(x, scalar_like(x, 0), low, high);
  Value sum = slice_axis(padded, axis, 0, x.dim(axis));
  for (int64_t i = 1; i <= before + after; ++i)
    sum = sum + slice_axis(padded, axis, i, x.dim(axis));
  return sum;
}

}  // namespace tenon
