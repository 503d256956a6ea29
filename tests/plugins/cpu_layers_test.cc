// The oneDNN kernels, on seeded random nodes, against their decompositions on REFERENCE.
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
             const std::vector<std::string>& constants = {}) {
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
    for (const int64_t size : {5, 9}) {
      inputs[0] = random_inputs(model, size)[0];
      EXPECT_TRUE(matches_reference(text, model, inputs));
      EXPECT_TRUE(matches_reference(text, compiled, inputs));
    }
  }

  std::mt19937 random{0};
  std::vector<std::string> activations = {"",        "Relu",  "Gelu", "GeluTanh",
                                          "Sigmoid", "Swish", "Tanh", "Clip"};
};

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
    check(text, "onednn_convolution",
          pick(4) == 0 ? std::vector<std::string>{} : std::vector<std::string>{"w"});
  }
}

TEST_F(CpuLayers, WinogradConvolutions) {
  activations = {"", "Relu", "Clip"};
  for (int round = 0; round < 24; ++round) {
    const int64_t inputs = one_of({64, 80});
    const int64_t outputs = one_of({64, 112});
    const std::string declared =
        cat("input %x: float32[", one_of({1, 2}), ", h, ", one_of({12, 13}), ", ", inputs,
            "] input %w: float32[", outputs, ", ", inputs, ", 3, 3] ");
    const std::string padding =
        cat("low = [", pick(3), ", ", pick(3), "], high = [", pick(3), ", ", pick(3), "]");
    check(fused("Conv", declared, "strides = [1, 1], dilations = [1, 1], " + padding, outputs),
          "winograd", {"w"});
  }
}

TEST_F(CpuLayers, MatMulsByAConstant) {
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
    check(cat("input %x: float32[2, ",
              last == "true" ? cat(image, ", ", channels) : cat(channels, ", ", image),
              "] %y = ", pick(2) == 0 ? "MaxPool" : "AveragePool", "(%x) {window = [", window,
              "], channels_last = ", last, ", ", geometry(spatial, 1, 1), "} return %y"),
          "onednn_pooling");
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
