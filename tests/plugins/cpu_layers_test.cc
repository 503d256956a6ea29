// The CPU's kernels for layers, on seeded random nodes, against their decompositions on REFERENCE.
#include <algorithm>
#include <cmath>

#include "tenon/device.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

class CpuLayers : public testing::Test {
 protected:
  int64_t pick(int64_t count) { return static_cast<int64_t>(random() % count); }
  int64_t one_of(const Ints& values) { return values[pick(std::ssize(values))]; }
  const char* boolean() { return pick(2) == 0 ? "true" : "false"; }

  std::string activation() { return activations[pick(std::ssize(activations))]; }

  // A fused op with a random epilogue. The residual is computed, so it may be overwritten.
  std::string fused(const std::string& op, const std::string& inputs, const std::string& attrs,
                    int64_t channels) {
    const std::string plain = cat(inputs, "input %bias: float32[", channels, "] %plain = ", op,
                                  "(%x, %w) {", attrs, "} ");
    const std::string bias = pick(2) == 0 ? "%bias" : "_";
    const std::string residual = pick(2) == 0 ? "%residual" : "_";
    const std::string result = pick(2) == 0 ? "%negated" : "%fused";
    return cat(plain, "%residual = Sin(%plain) %fused = Fused", op, "(%x, %w, ", bias, ", ",
               residual, ") {", attrs, ", activation = \"", activation(),
               "\", min = -1, max = 2} %negated = Neg(%fused) return ", result);
  }

  std::string geometry(int64_t spatial, int64_t most_dilation, int64_t most_padding) {
    const auto list = [&](int64_t least, int64_t most) {
      return cat("[",
                 join(axis_range(0, spatial),
                      [&](int64_t /*axis*/) { return least + pick(most - least + 1); }),
                 "]");
    };
    const std::array lists = {list(1, 2), list(1, most_dilation), list(0, most_padding),
                              list(0, most_padding)};
    return cat("strides = ", lists[0], ", dilations = ", lists[1], ", low = ", lists[2],
               ", high = ", lists[3]);
  }

  void check(const std::string& text, const std::string& kernel,
             const std::vector<std::string>& constants = {}, const Ints& sizes = {5, 9}) {
    const Model model =
        model_of(text, {.device = "CPU", .const_inputs = constants, .jit_compile = false});
    const Model compiled = model_of(text, {.device = "CPU", .const_inputs = constants});
    EXPECT_NE(join(unwrap(model.explain()), [](const StepInfo& step) { return step.kernel; })
                  .find(kernel),
              std::string::npos)
        << text;
    // Weights that are packed once must serve several shapes. They are small, so that no
    // activation is fed sums far larger than its result.
    std::vector<Tensor> inputs = random_inputs(model);
    for (float& weight : inputs.size() > 1 ? inputs[1].values<float>() : std::span<float>())
      weight /= 8;
    for (const int64_t size : sizes) {
      inputs[0] = random_inputs(model, size)[0];
      EXPECT_TRUE(matches_reference(text, model, inputs));
      EXPECT_TRUE(matches_reference(text, compiled, inputs));
    }
  }

  std::mt19937 random{0};
  std::vector<std::string> activations = {"",        "Relu",  "Gelu", "GeluTanh",
                                          "Sigmoid", "Swish", "Tanh", "Clip"};
};

// The kernels on packed weights, at each instruction set that the processor has.
class CpuProducts : public CpuLayers, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    previous_ = to_string(unwrap(find_device("CPU")).capabilities.at("instruction_set"));
    const Status status = config::set_plugin_option("cpu.instruction_set", GetParam());
    if (!status.ok()) GTEST_SKIP() << status.message();
  }
  void TearDown() override {
    EXPECT_TRUE(config::set_plugin_option("cpu.instruction_set", previous_).ok());
  }

  static bool is_portable() { return GetParam() == "portable"; }

 private:
  std::string previous_;
};

INSTANTIATE_TEST_SUITE_P(, CpuProducts, testing::Values("portable", "AVX2", "AVX512"),
                         [](const auto& test) { return test.param; });

TEST_F(CpuLayers, Convolutions) {
  for (int round = 0; round < 120; ++round) {
    const int64_t spatial = one_of({1, 2, 2, 2, 3});
    const int64_t groups = one_of({1, 1, 2, 8, 19});
    const int64_t inputs = groups > 2 ? 1 : one_of({1, 3, 8, 17});
    const int64_t outputs = groups * (groups > 2 ? one_of({1, 1, 2}) : one_of({1, 5, 16, 33}));
    const std::string image =
        join(axis_range(0, spatial), [&](int64_t axis) { return axis == 0 ? "h" : "6"; });
    const std::string window = join(axis_range(0, spatial), [&](int64_t /*axis*/) {
      return one_of({1, 1, 2, 3, 3});
    });
    const std::string declared =
        cat("input %x: float32[", one_of({1, 2}), ", ", image, ", ", inputs * groups,
            "] input %w: float32[", outputs, ", ", inputs, ", ", window, "] ");
    const std::string text = fused(
        "Conv", declared, cat("groups = ", groups, ", ", geometry(spatial, 2, pick(4))), outputs);
    const bool is_constant = pick(4) != 0;
    const char* kernel = "onednn_convolution";
    if (is_constant && spatial < 3 && (groups == 1 || outputs >= 4 * groups))
      kernel = "packed_convolution";
    if (is_constant && spatial < 3 && groups > 1 && inputs == 1 && outputs == groups)
      kernel = "depthwise";
    check(text, kernel, is_constant ? std::vector<std::string>{"w"} : std::vector<std::string>{});
  }
}

TEST_P(CpuProducts, DenseConvolutions) {
  for (int round = 0; round < 40; ++round) {
    const int64_t spatial = 1 + pick(2);
    const int64_t inputs = one_of({1, 3, 16, 21});
    const int64_t groups = one_of({1, 1, 3});
    const int64_t outputs = groups * one_of({groups == 1 ? 1 : 4, 9, 24, 48, 70});
    const std::string window = join(axis_range(0, spatial), [&](int64_t /*axis*/) {
      return one_of({1, 1, 2, 3, 4});
    });
    const std::string declared =
        cat("input %x: float32[", one_of({1, 2}), spatial == 2 ? ", 7" : "", ", w, ",
            inputs * groups, "] input %w: float32[", outputs, ", ", inputs, ", ", window, "] ");
    const std::string attrs =
        cat("groups = ", groups, ", ", geometry(spatial, 2, one_of({0, 1, 5})));
    // A long signal has strips of windows that need no padding.
    check(fused("Conv", declared, attrs, outputs), "packed_convolution", {"w"},
          {7, spatial == 1 ? 900 : 23});
  }
}

TEST_P(CpuProducts, DepthwiseConvolutions) {
  for (int round = 0; round < 40; ++round) {
    const int64_t spatial = 1 + pick(2);
    const int64_t channels = one_of({2, 16, 35, 100});
    const std::string window = join(axis_range(0, spatial), [&](int64_t /*axis*/) {
      return one_of({1, 2, 3, 3, 4});
    });
    const std::string declared =
        cat("input %x: float32[", one_of({1, 2}), spatial == 2 ? ", 7" : "", ", w, ", channels,
            "] input %w: float32[", channels, ", 1, ", window, "] ");
    const std::string attrs =
        cat("groups = ", channels, ", ", geometry(spatial, 2, one_of({0, 1, 5})));
    check(fused("Conv", declared, attrs, channels),
          is_portable() ? "onednn_convolution" : "depthwise", {"w"},
          {7, spatial == 1 ? 400 + pick(6) : 12 + pick(6)});
  }
}

TEST_P(CpuProducts, MaxPoolsWithDilationAndEmptyWindows) {
  if (is_portable()) GTEST_SKIP() << "oneDNN declines these";
  for (int round = 0; round < 30; ++round) {
    check(
        cat("input %x: float32[2, h, h, ", one_of({1, 16, 67}), "] %y = MaxPool(%x) {window = [2, ",
            1 + pick(3), "], channels_last = true, ", geometry(2, 2, 4), "} return %y"),
        "max_pool");
  }
}

TEST_P(CpuProducts, WinogradConvolutions) {
  activations = {"", "Relu", "Clip", "Swish"};
  for (int round = 0; round < 24; ++round) {
    const int64_t inputs = one_of({32, 64, 80});
    const int64_t outputs = one_of({32, 64, 112});
    const std::string declared =
        cat("input %x: float32[", one_of({1, 2}), ", h, ", 12 + pick(4), ", ", inputs,
            "] input %w: float32[", outputs, ", ", inputs, ", 3, 3] ");
    const std::string padding =
        cat("low = [", pick(3), ", ", pick(3), "], high = [", pick(3), ", ", pick(3), "]");
    check(fused("Conv", declared, "strides = [1, 1], dilations = [1, 1], " + padding, outputs),
          "winograd", {"w"}, {3, round < 2 ? 54 : 9 + pick(4)});
  }
}

TEST_P(CpuProducts, WinogradGivesWayOnSmallImages) {
  if (is_portable()) GTEST_SKIP() << "oneDNN does these";
  const Model model = model_of(R"(
      input %x: float32[1, n, n, 32]  input %w: float32[32, 32, 3, 3]
      %y = Conv(%x, %w) {strides = [1, 1], dilations = [1, 1], low = [1, 1], high = [1, 1]}
      return %y)",
                               {.device = "CPU", .const_inputs = {"w"}});
  for (const auto& [side, algorithm] : {std::pair(2, " panels"), {16, " F(3x3, 3x3)"}}) {
    const std::vector<Tensor> inputs = random_inputs(model, side);
    EXPECT_EQ(unwrap(model.profile({{"x", inputs[0]}, {"w", inputs[1]}})).back().algorithm,
              GetParam() + algorithm);
  }
}

// Near the size at which Winograd starts to gain, and at sizes that the threads cut differently.
TEST(CpuProductsOnThreads, GiveTheSameBits) {
  const std::string text = R"(
      input %x: float32[1, h, w, 32]  input %w: float32[32, 32, 3, 3]
      %y = Conv(%x, %w) {strides = [1, 1], dilations = [1, 1], low = [1, 1], high = [1, 1]}
      return %y)";
  const Model one = model_of(text, {.device = "CPU", .threads = 1, .const_inputs = {"w"}});
  const Model two =
      model_of(text, {.device = "CPU", .threads = 2, .const_inputs = {"w"}, .spin = true});
  if (to_string(unwrap(find_device("CPU")).capabilities.at("instruction_set")) == "portable")
    GTEST_SKIP() << "oneDNN does these";
  std::mt19937 random(0);
  const Tensor weights = random_tensor(DType::float32, {32, 32, 3, 3}, random);
  for (const auto& [height, width] : {std::pair(1, 300), {2, 7}, {5, 5}, {31, 29}}) {
    const std::vector inputs = {random_tensor(DType::float32, {1, height, width, 32}, random),
                                weights};
    EXPECT_TRUE(is_close(run(two, inputs), run(one, inputs), 0)) << height << "x" << width;
  }
}

// The sums of a deep product pass through the output, where the residual may be.
TEST_P(CpuProducts, DeepMatMuls) {
  activations = {"", "Relu", "Gelu"};  // whose results are as large as the sums
  for (int round = 0; round < 8; ++round) {
    const int64_t columns = one_of({7, 72});
    const std::string declared =
        cat("input %x: float32[n, 2100] input %w: float32[2100, ", columns, "] ");
    check(fused("MatMul", declared, "transpose_b = false", columns), "packed_matmul", {"w"},
          {1, 11, 40});
  }
}

TEST_P(CpuProducts, MatMulsByAConstant) {
  for (int round = 0; round < 150; ++round) {
    const int64_t depth = one_of({1, 3, 16, 70});
    const int64_t columns = one_of({1, 5, 16, 48, 100, 208});
    const bool transposed = pick(2) == 0;
    const std::string declared =
        cat("input %x: float32[", std::array{"n, ", "n, 3, ", "n, 13, ", "1, "}.at(pick(4)), depth,
            "] input %w: float32[", transposed ? columns : depth, ", ",
            transposed ? depth : columns, "] ");
    check(fused("MatMul", declared, cat("transpose_b = ", transposed ? "true" : "false"), columns),
          "packed_matmul", {"w"});
  }
}

// Operands that are bfloat16 already lose nothing by it, so they meet the usual bound.
TEST_F(CpuLayers, ProductsUseBfloat16WherePermittedAndPossible) {
  const bool is_possible =
      to_string(unwrap(find_device("CPU")).capabilities.at("bfloat16_products")) == "true";
  const std::string window = "strides = [1, 1], dilations = [1, 1], low = [1, 1], high = [1, 1]";
  for (const std::string& text :
       {cat("input %x: float32[n, 70] input %w: float32[70, 50] input %b: float32[50] ",
            R"(%y = FusedMatMul(%x, %w, %b, _) {activation = "Gelu"} return %y)"),
        cat("input %x: float32[1, n, 9, 32] input %w: float32[48, 32, 3, 3] input %b: float32[48] ",
            "%y = FusedConv(%x, %w, %b, _) {", window, R"(, activation = "Relu"} return %y)")}) {
    const Model model =
        model_of(text, {.device = "CPU", .const_inputs = {"w"}, .precision = DType::bfloat16});
    std::vector<Tensor> inputs = random_inputs(model, 11);
    for (Tensor& input : inputs) {
      for (float& value : input.values<float>()) value = std::round(value * 64) / 64;
    }
    EXPECT_TRUE(matches_reference(text, model, inputs));
    const auto steps =
        unwrap(model.profile({{"x", inputs[0]}, {"w", inputs[1]}, {"b", inputs[2]}}));
    EXPECT_EQ(steps.back().precision, is_possible ? "bfloat16" : "float32");

    // Just under half a step of bfloat16 is rounded away, and otherwise counts.
    std::vector<Tensor> nudged = {random_inputs(model, 11)[0], inputs[1], inputs[2]};
    std::ranges::transform(inputs[0].values<float>(), nudged[0].values<float>().begin(),
                           [](float value) { return value * (1 - 0x1p-10F); });
    EXPECT_EQ(static_cast<bool>(is_close(run(model, nudged), run(model, inputs), 0)), is_possible);
  }
}

TEST_F(CpuLayers, BatchedAndBroadcastMatMuls) {
  const std::array batches = {"", "1, ", "3, ", "2, 1, ", "2, 3, "};
  for (int round = 0; round < 100; ++round) {
    const int64_t depth = one_of({1, 4, 33});
    const int64_t columns = one_of({1, 7, 32});
    const std::string rows = pick(4) == 0 ? "1" : "n";
    const std::array<std::string, 2> flags = {boolean(), boolean()};
    const std::string a = flags[0] == "true" ? cat(depth, ", ", rows) : cat(rows, ", ", depth);
    const std::string b =
        flags[1] == "true" ? cat(columns, ", ", depth) : cat(depth, ", ", columns);
    const std::string declared = cat("input %x: float32[", batches.at(pick(5)), a,
                                     "] input %w: float32[", batches.at(pick(5)), b, "] ");
    check(fused("MatMul", declared, cat("transpose_a = ", flags[0], ", transpose_b = ", flags[1]),
                columns),
          "onednn_matmul");
  }
}

TEST_F(CpuLayers, Pools) {
  for (int round = 0; round < 60; ++round) {
    const int64_t spatial = 1 + pick(3);
    const std::string image = join(axis_range(0, spatial), [](int64_t /*axis*/) { return "h"; });
    const std::string window =
        join(axis_range(0, spatial), [&](int64_t /*axis*/) { return 2 + pick(2); });
    const std::string channels = cat(one_of({1, 3, 8, 21}));
    const std::string last = boolean();
    const std::string op = pick(2) == 0 ? "MaxPool" : "AveragePool";
    check(cat("input %x: float32[2, ",
              last == "true" ? cat(image, ", ", channels) : cat(channels, ", ", image),
              "] %y = ", op, "(%x) {window = [", window, "], channels_last = ", last, ", ",
              geometry(spatial, 1, 1), "} return %y"),
          op == "MaxPool" && spatial < 3 ? "max_pool" : "onednn_pooling");
  }
}

TEST_F(CpuLayers, SoftmaxAndLayerNorm) {
  for (const int length : {1, 7, 64, 1025}) {
    const std::string inputs =
        cat("input %x: float32[n, 2, ", length, "] input %v: float32[", length, "] ");
    check(inputs + "%y = Softmax(%x) {axis = 2} return %y", "onednn_softmax");
    check(inputs + "%y = LogSoftmax(%x) {axis = 2} return %y", "loop_evaluator");
    for (const char* operands : {"%x", "%x, %v", "%x, _, %v", "%x, %v, %v"}) {
      check(cat(inputs, "%y = LayerNorm(", operands, ") {epsilon = 1e-3} return %y"),
            "onednn_layer_norm");
    }
  }
}

TEST_F(CpuLayers, LayerNormIsAccurateWhenTheMeanIsLarge) {
  const Model model = model_of("input %x: float32[4] %y = LayerNorm(%x) {epsilon = 0} return %y",
                               {.device = "CPU"});
  EXPECT_EQ(run_text(model, {"float32[4]{9999, 10001, 9999, 10001}"}), "float32[4]{-1, 1, -1, 1}");
}

}  // namespace
}  // namespace tenon::test
