// The CPU's attention kernel, against the decomposition on REFERENCE.
#include <cmath>
#include <limits>

#include "tests/support/models.h"

namespace tenon::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// One head. Queries go singly, in one vector or in two, depending on their number.
const std::string one_head = R"(
    input %q: float32[1, n, d]  input %k: float32[1, m, d]  input %v: float32[1, m, e]
    input %mask: float32[rows, m] )";
const std::string written_out = one_head + R"(
    %product = MatMul(%q, %k) {transpose_b = true}
    %scores = Mul(%product, float32[]{0.5})
    %logits = Add(%scores, %mask)
    %weights = Softmax(%logits) {axis = 2}
    %y = MatMul(%weights, %v)
    return %y)";
const Ints query_counts = {1, 2, 7, 16, 21, 37};

class CpuAttention : public testing::Test {
 protected:
  int64_t pick(int64_t count) { return static_cast<int64_t>(random() % count); }
  int64_t one_of(const Ints& values) { return values[pick(std::ssize(values))]; }

  static Model fused(const std::string& text, std::optional<int> threads = std::nullopt) {
    Model model = model_of(text, {.device = "CPU", .threads = threads});
    EXPECT_EQ(join(unwrap(model.explain()), [](const StepInfo& step) { return step.kernel; }),
              "blocked_attention")
        << text;
    return model;
  }

  std::vector<Tensor> inputs_for_one_head(int64_t queries, int64_t keys, int64_t size) {
    std::vector<Tensor> inputs;
    for (const Ints& shape :
         {Ints{1, queries, size}, Ints{1, keys, size}, Ints{1, keys, size}, Ints{queries, keys}}) {
      inputs.push_back(random_tensor(DType::float32, shape, random));
    }
    return inputs;
  }

  std::mt19937 random{0};
};

TEST_F(CpuAttention, EveryOrderScaleAndMask) {
  for (int round = 0; round < 200; ++round) {
    const Ints batch = std::vector<Ints>{{}, {1}, {2}, {2, 3}}.at(pick(4));
    const int64_t heads = one_of({1, 2, 3});
    const int64_t queries = one_of({1, 2, 4, 8, 9, 16, 17, 23, 50});
    const int64_t keys = one_of({1, 2, 5, 8, 13, 37});
    const int64_t key_size = one_of({1, 3, 8, 19});
    std::string text;
    std::string attrs;
    const auto declare = [&](const char* name, int64_t length, int64_t size) {
      const bool first = pick(2) == 0;
      Ints shape = batch;
      shape.insert(shape.end(), {first ? heads : length, first ? length : heads, size});
      text += cat("input %", name, ": float32[", join(shape), "] ");
      attrs += cat(name, "_heads_first = ", first ? "true" : "false", ", ");
    };
    declare("q", queries, key_size);
    declare("k", keys, key_size);
    declare("v", keys, one_of({1, 4, 7, 8, 27}));
    for (const char* scale : {"scale", "q_scale", "k_scale"})
      attrs += cat(scale, " = ", std::array{"1", "0.3", "-0.5"}.at(pick(3)), ", ");

    Ints mask = batch;
    mask.insert(mask.end(), {heads, queries, keys});
    for (int64_t& dim : mask) dim = pick(3) == 0 ? 1 : dim;
    if (pick(2) == 0) mask.erase(mask.begin(), mask.begin() + pick(std::ssize(mask) + 1));
    text += cat("input %mask: float32[", join(mask), "] %y = Attention(%q, %k, %v, ",
                pick(4) == 0 ? "_" : "%mask", ") {", attrs,
                "result_heads_first = ", pick(2) == 0 ? "true" : "false", "} return %y");
    const Model model = fused(text);
    EXPECT_TRUE(matches_reference(text, model, random_inputs(model)));
  }
}

TEST_F(CpuAttention, ThreadsThatShareAHeadGiveTheSameBits) {
  const std::string text = R"(
      input %q: float32[70, 3, 16]  input %k: float32[1025, 3, 16]  input %v: float32[1025, 3, 8]
      %y = Attention(%q, %k, %v) {k_scale = 0.25, q_heads_first = false, k_heads_first = false,
                                  v_heads_first = false}
      return %y)";
  const Model model = fused(text, 2);
  const std::vector<Tensor> inputs = random_inputs(model);
  EXPECT_TRUE(matches_reference(text, model, inputs));
  EXPECT_TRUE(is_close(run(model, inputs), run(fused(text, 1), inputs)));
}

TEST_F(CpuAttention, AMaskMayHaveHoles) {
  EXPECT_EQ(run_text(fused(written_out),
                     {"float32[1, 4, 1]{0, 0, 0, 0}", "float32[1, 4, 1]{0, 0, 0, 0}",
                      "float32[1, 4, 1]{1, 2, 4, 8}", "float32[1, 4]{-10000, 0, -10000, 0}"}),
            "float32[1, 4, 1]{5, 5, 5, 5}");
}

TEST_F(CpuAttention, ARowWithEveryKeyMaskedIsNan) {
  const Model model = fused(written_out);
  const Tensor zeros = tensor_of("float32[1, 2, 1]{0, 0}");
  EXPECT_TRUE(is_close(run(model, {zeros, zeros, tensor_of("float32[1, 2, 1]{1, 3}"),
                                   tensor_of("float32[2, 2]{0, 0, -inf, -inf}")}),
                       tensor_of("float32[1, 2, 1]{2, nan}")));
  constexpr int64_t kKeys = 300;
  for (const int64_t queries : query_counts) {
    for (const int64_t masked : {kKeys - 3, kKeys}) {
      for (const float value : {-kInfinity, std::numeric_limits<float>::lowest()}) {
        std::vector<Tensor> inputs = inputs_for_one_head(queries, kKeys, 4);
        std::fill_n(inputs[3].values<float>().begin(), masked, value);
        EXPECT_TRUE(matches_reference(written_out, model, inputs)) << queries << " " << masked;
      }
    }
  }
}

TEST_F(CpuAttention, NanAndInfinitiesLandAsInTheFormula) {
  const Model model = fused(written_out);
  const std::array specials = {kInfinity, -kInfinity, std::numeric_limits<float>::quiet_NaN()};
  for (int round = 0; round < 300; ++round) {
    std::vector<Tensor> inputs = inputs_for_one_head(one_of(query_counts), one_of({1, 3, 11}), 9);
    for (int64_t left = 1 + pick(3); left > 0; --left) {
      const std::span<float> values = inputs[pick(4)].values<float>();
      const int64_t place = pick(std::ssize(values));
      values[place] = specials.at(pick(3));
    }
    EXPECT_TRUE(matches_reference(written_out, model, inputs)) << round;
  }
}

TEST_F(CpuAttention, TheMeanOfHugeValuesIsFinite) {
  std::vector<Tensor> inputs = inputs_for_one_head(40, 2, 1);
  inputs[1] = tensor_of("float32[1, 2, 1]{0, 0}");
  inputs[2] = tensor_of("float32[1, 2, 1]{3e38, 1e38}");
  std::ranges::fill(inputs[3].values<float>(), 0.0F);
  const Tensor result = run(fused(written_out), inputs);
  for (const float mean : result.values<float>()) EXPECT_FLOAT_EQ(mean, 2e38F);
}

TEST_F(CpuAttention, WeightsAreAccurateDownToTheDenormals) {
  // The scores are 0 and x, and the result is the second one's weight.
  constexpr int64_t kQueries = 20001;
  std::vector<Tensor> inputs = inputs_for_one_head(kQueries, 2, 1);
  inputs[1] = tensor_of("float32[1, 2, 1]{0, 0}");
  inputs[2] = tensor_of("float32[1, 2, 1]{0, 1}");
  const std::span<float> mask = inputs[3].values<float>();
  for (int64_t i = 0; i < kQueries; ++i) {
    mask[2 * i] = 0;
    mask[2 * i + 1] = -110.0F * static_cast<float>(i) / kQueries;
  }
  Tensor result = run(fused(written_out), inputs);
  for (int64_t i = 0; i < kQueries; ++i) {
    const double expected = 1 / (1 + std::exp(-static_cast<double>(mask[2 * i + 1])));
    ASSERT_NEAR(result.values<float>()[i], expected,
                4 * std::numeric_limits<float>::epsilon() * expected +
                    std::numeric_limits<float>::denorm_min());
  }
}

TEST_F(CpuAttention, OverflowsNoSoonerThanTheFormula) {
  const std::string text = one_head + R"(
      %qs = Mul(%q, float32[]{1e-30})
      %ks = Mul(%k, float32[]{1e-30})
      %scores = MatMul(%qs, %ks) {transpose_b = true}
      %weights = Softmax(%scores) {axis = 2}
      %y = MatMul(%weights, %v)
      return %y)";
  const Model model = fused(text);
  for (const int64_t queries : query_counts) {
    std::vector<Tensor> inputs = inputs_for_one_head(queries, 40, 2);
    for (const int operand : {0, 1}) {
      for (float& x : inputs[operand].values<float>()) x *= 1e30F;
    }
    std::ranges::fill(inputs[2].values<float>(), 3e38F);
    EXPECT_TRUE(matches_reference(text, model, inputs)) << queries;
  }
}

}  // namespace
}  // namespace tenon::test
