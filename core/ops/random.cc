#include "core/ops/random.h"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "core/error.h"
#include "core/ops/checks.h"
#include "core/ops/indices.h"
#include "core/ops/op_def.h"
#include "core/ops/ops.h"

namespace tenon {
namespace {

Value shift_left(Value x, int count) { return emit("ShiftLeft", {x, scalar_like(x, count)}); }
Value shift_right(Value x, int count) { return emit("ShiftRight", {x, scalar_like(x, count)}); }
Value low_bits(Value x, int count) {
  return emit("And", {x, scalar_like(x, std::ldexp(1, count) - 1)});
}
Value exclusive_or(Value a, Value b) { return emit("Xor", {a, b}); }

Value rotate_left(Value word, int count) {
  return emit("Or", {shift_left(word, count), low_bits(shift_right(word, 32 - count), count)});
}

// The low and the high half.
std::array<Value, 2> words_of(Value x) {
  return {cast(x, DType::int32), cast(shift_right(x, 32), DType::int32)};
}

// Threefry-2x32 with 20 rounds. Its words are signed here, since more devices have vectors of
// those.
Values threefry(const Values& in, const Attrs& /*attrs*/) {
  constexpr std::array kRotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr int32_t kParity = 0x1bd11bda;
  auto [a, b] = words_of(in[0]);
  const auto [low, high] = words_of(in[1]);
  const std::array keys = {low, high,
                           exclusive_or(exclusive_or(low, high), scalar_like(low, kParity))};
  a = a + low;
  b = b + high;
  for (int round = 1; round <= 20; ++round) {
    a = a + b;
    b = exclusive_or(rotate_left(b, kRotations[(round - 1) % 8]), a);
    if (round % 4 != 0) continue;
    const int injection = round / 4;
    a = a + keys[injection % 3];
    b = b + (keys[(injection + 1) % 3] + injection);
  }
  return {emit("Or", {shift_left(cast(b, DType::int64), 32), low_bits(cast(a, DType::int64), 32)})};
}

Types infer_threefry(const Node& node) {
  const DType dtype = expect_dtype(node.inputs, Domain::kIntegers);
  if (dtype != DType::int64) invalid("expected int64, got ", name(dtype));
  return {{dtype, broadcast_shapes(*node.graph, node.inputs[0].shape(), node.inputs[1].shape())}};
}

Types infer_random_key(const Node& /*node*/) { return {{DType::int64, {}}}; }

int significant_bits(DType dtype) {
  if (dtype == DType::float64) return 53;
  if (dtype == DType::float32) return 24;
  if (dtype == DType::float16) return 11;
  if (dtype != DType::bfloat16) invalid("expected floats of 16 bits or more, got ", name(dtype));
  return 8;
}

}  // namespace

Value random_key(Graph& graph, const std::string& stream, std::optional<int64_t> seed) {
  return graph.add("RandomKey", {}, {{"stream", stream}, {"seed", seed ? Ints{*seed} : Ints()}});
}

Value random_uniform(Value key, const Shape& shape, DType dtype) {
  const int precision = significant_bits(dtype);
  const Value counters = reshape(iota(key.graph(), product(shape)), shape);
  Value whole = low_bits(emit("Threefry", {counters, key}), precision);
  if (precision < 32) whole = cast(whole, DType::int32);
  return cast(whole, dtype) * std::ldexp(1, -precision);
}

// Box and Muller's method.
Value random_normal(Value key, const Shape& shape, DType dtype) {
  const Value radius = sqrt(log(-random_uniform(key, shape, dtype) + 1) * -2);
  const Value turn = random_uniform(emit("Not", {key}), shape, dtype);
  return radius * emit("Cos", {turn * (2 * std::numbers::pi)});
}

// Each sample is a point below the sum of the weights, and its class is found by bisecting their
// running sums.
Value random_classes(Value key, Value scores, const Dim& count) {
  Graph& graph = key.graph();
  if (scores.rank() != 2) invalid("expected a matrix, got ", to_string(scores.type()));
  const int64_t classes = graph.fixed({scores.dim(1)})[0];
  if (classes == 0) invalid("there are no classes to draw from");
  const Shape shape = {scores.dim(0), count};
  expect_non_negative(graph, "sample_size", shape);
  const Value weights = exp(scores - reduce(scores, "max", {1}));
  const Value sums = emit("Scan", {weights}, {{"kind", "sum"}, {"axis", 1}});
  const Value total = slice_axis(sums, 1, classes - 1, 1);
  const Value points = random_uniform(key, shape, scores.dtype()) * total;
  Value found = broadcast(dim_value(graph, 0), shape);
  for (uint64_t step = std::bit_floor<uint64_t>(classes - 1); step > 0; step /= 2) {
    const Value next = minimum(found + static_cast<double>(step), dim_value(graph, classes - 1));
    found = select(less(points, take_along(sums, next - 1, 1)), found, next);
  }
  // A row with NaN, or with no finite largest score, is no distribution, and fails the run.
  found = select(equal(total, total), found, dim_value(graph, classes));
  return checked_indices(found, classes);
}

std::vector<OpDef> random_ops() {
  return {
      {.name = "RandomKey",
       .num_inputs = 0,
       .attrs = {required<std::string>("stream"), {"seed", Ints()}},
       .traits = kBuiltIn | kRunTime | kCall | kStateful,
       .infer = infer_random_key},
      {.name = "Threefry",
       .num_inputs = 2,
       .traits = kElementwise,
       .infer = infer_threefry,
       .decompose = threefry},
  };
}

}  // namespace tenon
