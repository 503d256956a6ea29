// The ops that draw random numbers. The stateless ones give TensorFlow's very numbers; the others
// give the core's, with the same distributions.
#include <array>
#include <cmath>
#include <numbers>

#include "core/ops/arrays.h"
#include "core/ops/indices.h"
#include "core/ops/random.h"
#include "frontends/tensorflow/operands.h"

namespace tenon::tensorflow {
namespace {

// Two seeds of 0 mean none. Multiplying by a large odd number keeps small pairs apart.
Value key_of(TfNode& node) {
  const auto first = static_cast<uint64_t>(node.integer("seed", 0));
  const auto second = static_cast<uint64_t>(node.integer("seed2", 0));
  const auto seed = static_cast<int64_t>(first * 0x9e3779b97f4a7c15 + second);
  return random_key(node.graph(), node.key(),
                    first == 0 && second == 0 ? std::nullopt : std::optional(seed));
}

DType working_type(DType dtype) {
  if (!is_floating(dtype)) invalid("expected floats, got ", name(dtype));
  return dtype == DType::float64 ? dtype : DType::float32;
}

Value import_uniform(TfNode& node) {
  return random_uniform(key_of(node), shape_input(node, 0), node.dtype("dtype"));
}

Value import_normal(TfNode& node) {
  const DType dtype = node.dtype("dtype");
  return cast(random_normal(key_of(node), shape_input(node, 0), working_type(dtype)), dtype);
}

// Solves erf(x / sqrt(2)) = u by Newton's method, which from 0 nears the root from one side.
Value import_truncated_normal(TfNode& node) {
  constexpr int kSteps = 9;
  const DType dtype = node.dtype("dtype");
  const Value unit = random_uniform(key_of(node), shape_input(node, 0), working_type(dtype));
  const Value target = (unit * 2 - 1) * std::erf(std::numbers::sqrt2);
  Value x = zero_like(unit);
  for (int i = 0; i < kSteps; ++i) {
    const Value miss = target - emit("Erf", {x * std::sqrt(0.5)});
    x = x + miss * exp(x * x * 0.5) * std::sqrt(std::numbers::pi / 2);
  }
  return cast(emit("Clip", {x}, {{"min", -2.0}, {"max", 2.0}}), dtype);
}

// From random uint64 values, those from input `index` up to the next input.
Value integers_between(TfNode& node, Value bits, size_t index) {
  const Value low = scalar_input(node, index, "a minval");
  const Value high = scalar_input(node, index + 1, "a maxval");
  node.require(less(low, high), "the minval must be less than the maxval");
  const Value width = cast(high, DType::uint64) - cast(low, DType::uint64);
  return cast(emit("Rem", {bits, maximum(width, scalar_like(width, 1))}), low.dtype()) + low;
}

Value random_bits(TfNode& node, const Shape& shape) {
  return emit("Threefry", {reshape(iota(node.graph(), product(shape)), shape), key_of(node)});
}

Value import_uniform_int(TfNode& node) {
  return integers_between(node, cast(random_bits(node, shape_input(node, 0)), DType::uint64), 1);
}

Value import_shuffle(TfNode& node) {
  const Value x = node.input(0);
  const Value ranks = random_bits(node, {x.rank() > 0 ? x.dim(0) : 1});
  return x.rank() > 0 ? gather(x, emit("ArgSort", {ranks}, {{"axis", 0}}), 0) : x;
}

// A logit that is not finite is never drawn.
Value import_multinomial(TfNode& node) {
  const Value logits = float_input(node, 0);
  const Value scores = select(is_finite(logits), logits, scalar_like(logits, -HUGE_VAL));
  return cast(random_classes(key_of(node), scores, size_input(node, 1, "a number of samples")),
              node.dtype("output_dtype", DType::int64));
}

// Below, every value is a uint64, and a word is one below 2^32.
Value low_bits(Value x, int count) {
  return emit("And", {x, scalar_like(x, std::ldexp(1, count) - 1)});
}
Value high_word(Value x) { return emit("ShiftRight", {x, scalar_like(x, 32)}); }
Value joined_words(Value low, Value high) {
  return emit("ShiftLeft", {high, scalar_like(high, 32)}) + low;
}

// Philox-4x32 with 10 rounds, on a counter of two halves.
std::array<Value, 4> philox(Value key, Value low, Value high) {
  std::array words = {low_bits(low, 32), high_word(low), low_bits(high, 32), high_word(high)};
  for (int round = 0; round < 10; ++round) {
    const Value first = words[0] * 0xd2511f53;
    const Value second = words[2] * 0xcd9e8d57;
    const auto mixed = [&](Value product, Value word, Value half_key, double increment) {
      return emit("Xor", {emit("Xor", {high_word(product), word}),
                          low_bits(half_key + increment * round, 32)});
    };
    words = {mixed(second, words[1], key, 0x9e3779b9), low_bits(second, 32),
             mixed(first, words[3], high_word(key), 0xbb67ae85), low_bits(first, 32)};
  }
  return words;
}

// A generator's key, of shape [1], and its counter, of shape [2].
struct State {
  Value key;
  Value counter;
};

Value element(Value vector, int64_t index) { return slice_axis(vector, 0, index, 1); }

State state_of_seed(Value given) {
  expect_shape(given, "a seed", {2});
  const Value seed = cast(given, DType::uint64);
  const Value key = joined_words(scalar_like(seed, 0x3ec8f720), scalar_like(seed, 0x02461e29));
  const auto words = philox(key, element(seed, 0), element(seed, 1));
  return {joined_words(words[0], words[1]),
          pad(joined_words(words[2], words[3]), zero_like(seed), {1}, {0})};
}

constexpr int64_t kPhilox = 1;
constexpr int64_t kAnyAlgorithm = 3;

State state_input(TfNode& node) {
  if (!node.op().ends_with("V2")) return state_of_seed(node.input(1));
  if (const int64_t algorithm = node.scalar(3); algorithm != kPhilox && algorithm != kAnyAlgorithm)
    unimplemented("the algorithm ", algorithm, " is not supported, only Philox");
  expect_shape(node.input(1), "a key", {1});
  expect_rank(node.input(2), "a counter", 1);
  return {node.input(1), node.input(2)};
}

// The generator's first `count` words, or pairs of words with the first in the low half.
Value draws(TfNode& node, const Dim& count, bool in_pairs) {
  const auto [key, counter] = state_input(node);
  const Dim blocks = ceil_div(count, in_pairs ? 2 : 4);
  const Value low =
      element(counter, 0) + cast(iota_along(node.graph(), blocks, 0, 2), DType::uint64);
  const Value carry = cast(less(low, element(counter, 0)), DType::uint64);
  const auto words = philox(key, low, element(counter, 1) + carry);
  const Values columns =
      in_pairs ? Values{joined_words(words[0], words[1]), joined_words(words[2], words[3])}
               : Values(words.begin(), words.end());
  return slice_axis(flat(emit("Concat", columns, {{"axis", 1}})), 0, 0, count);
}

// The low bits of a draw are the fraction of a float. A float64 takes its first word as the higher.
Value fractions(TfNode& node, const Dim& count, DType dtype) {
  const bool is_wide = working_type(dtype) == DType::float64;
  const int bits =
      is_wide ? 52 : (dtype == DType::float32 ? 23 : (dtype == DType::float16 ? 10 : 7));
  Value whole = draws(node, count, is_wide);
  if (is_wide) whole = joined_words(high_word(whole), whole);
  return cast(low_bits(whole, bits), dtype) * std::ldexp(1, -bits);
}

Value import_stateless_uniform(TfNode& node) {
  const Shape shape = shape_input(node, 0);
  return reshape(fractions(node, product(shape), node.dtype("dtype", DType::float32)), shape);
}

// Box and Muller's method, of which both results are used.
Value import_stateless_normal(TfNode& node) {
  const Shape shape = shape_input(node, 0);
  const DType dtype = node.dtype("dtype", DType::float32);
  const Dim pairs = ceil_div(product(shape), 2);
  const Values units =
      split(reshape(fractions(node, pairs * 2, working_type(dtype)), {pairs, 2}), 1, {1, 1});
  const Value radius = sqrt(log(maximum(units[0], scalar_like(units[0], 1e-7))) * -2);
  const Value angle = units[1] * (2 * std::numbers::pi);
  const Value all =
      emit("Concat", {emit("Sin", {angle}), emit("Cos", {angle})}, {{"axis", 1}}) * radius;
  return cast(reshape(slice_axis(flat(all), 0, 0, product(shape)), shape), dtype);
}

Value import_stateless_uniform_int(TfNode& node) {
  const Shape shape = shape_input(node, 0);
  const Value bits = draws(node, product(shape), info(node.dtype("dtype")).bits == 64);
  return integers_between(node, reshape(bits, shape), node.op().ends_with("V2") ? 4 : 2);
}

Value import_algorithm(TfNode& node) {
  return node.graph().add_sizes({DType::int32, {}}, {kPhilox});
}

Values import_key_and_counter(TfNode& node) {
  const auto [key, counter] = state_of_seed(node.input(0));
  return node.op().ends_with("Alg") ? Values{key, counter, import_algorithm(node)}
                                    : Values{key, counter};
}

}  // namespace

RuleTable random_rules() {
  return {
      {"RandomUniform", import_uniform},
      {"RandomUniformInt", import_uniform_int},
      {"RandomStandardNormal", import_normal},
      {"TruncatedNormal", import_truncated_normal},
      {"RandomShuffle", import_shuffle},
      {"Multinomial", import_multinomial},
      {"StatelessRandomUniform", import_stateless_uniform},
      {"StatelessRandomUniformV2", import_stateless_uniform},
      {"StatelessRandomUniformInt", import_stateless_uniform_int},
      {"StatelessRandomUniformIntV2", import_stateless_uniform_int},
      {"StatelessRandomNormal", import_stateless_normal},
      {"StatelessRandomNormalV2", import_stateless_normal},
      {"StatelessRandomGetAlg", import_algorithm},
      {"StatelessRandomGetKeyCounter", {import_key_and_counter, {"key", "counter"}}},
      {"StatelessRandomGetKeyCounterAlg", {import_key_and_counter, {"key", "counter", "alg"}}},
  };
}

}  // namespace tenon::tensorflow
