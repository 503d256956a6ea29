// Batch-norm folding, layout and epilogues together, as the steps that the CPU device ends up with.
#include "tests/support/models.h"

namespace tenon::test {
namespace {

constexpr const char* kGeometry =
    " {strides = [1, 1], dilations = [1, 1], low = [1, 1], high = [1, 1], channels_last = false} ";

// Channels and width are both 4, so a vector of 4 could be mistaken for either.
const std::string conv = cat(R"(
    input %x: float32[n, 4, 5, 4]  input %w: float32[4, 4, 3, 3]
    input %scale: float32[4, 1, 1]  input %shift: float32[4, 1, 1]  input %row: float32[4]
    %conv = Conv(%x, %w))",
                             kGeometry);

// The steps before any fusion into loops, after checking the results with it and without.
std::string steps(const std::string& text,
                  const std::vector<std::string>& constants = {"w", "scale", "shift", "row"}) {
  const Model model =
      model_of(text, {.device = "CPU", .const_inputs = constants, .jit_compile = false});
  const Model fused = model_of(text, {.device = "CPU", .const_inputs = constants});
  for (const int64_t size : {1, 3}) {
    EXPECT_TRUE(matches_reference(text, model, random_inputs(model, size)));
    EXPECT_TRUE(matches_reference(text, fused, random_inputs(model, size)));
  }
  return ops_of(model);
}

TEST(Convolutions, AResidualBlockHasNoStepBetweenItsConvolutions) {
  EXPECT_EQ(steps(conv + R"(
      %biased = Add(%conv, %shift)  %scaled = Mul(%biased, %scale)  %normed = Add(%scaled, %shift)
      %first = Relu(%normed)
      %second = Conv(%first, %w))" +
                  kGeometry + R"(
      %sum = Add(%first, %second)  %y = Relu(%sum)
      return %y)"),
            "Transpose FusedConv FusedConv Transpose");
}

TEST(Convolutions, AScaleIsNotFoldedAcrossAnActivation) {
  EXPECT_EQ(steps(conv + "%r = Relu(%conv) %y = Mul(%r, %scale) return %y"),
            "Transpose FusedConv Mul Transpose");
}

TEST(Convolutions, OnlyAConstantPerChannelIsFolded) {
  EXPECT_EQ(steps(conv + "%y = Mul(%conv, %scale) return %y"), "Transpose Conv Transpose");
  EXPECT_EQ(steps(conv + "%y = Mul(%conv, %row) return %y"), "Transpose Conv Mul Transpose");
  EXPECT_EQ(steps(conv + "%y = Add(%conv, %row) return %y"), "Transpose Conv Add Transpose");
  EXPECT_EQ(steps(conv + "%y = Mul(%conv, %scale) return %y", {"w"}),
            "Transpose Conv Mul Transpose");
}

TEST(Convolutions, AResultWithASecondReaderIsComputedOnce) {
  EXPECT_EQ(steps(conv + "%y = Relu(%conv) return %y, %conv"),
            "Transpose Conv Transpose Relu Transpose");
  EXPECT_EQ(steps(conv + "%y = Mul(%conv, %scale) return %y, %conv"),
            "Transpose Conv Transpose Mul Transpose");
  EXPECT_EQ(steps(conv + "%y = Add(%conv, %conv) return %y"), "Transpose Conv Add Transpose");
}

TEST(Convolutions, NothingFollowsTheActivation) {
  EXPECT_EQ(steps(conv + "%r = Relu(%conv) %y = Add(%r, %shift) return %y"),
            "Transpose FusedConv Add Transpose");
}

TEST(Convolutions, SwishIsAnActivation) {
  EXPECT_EQ(steps(conv + "%gate = Sigmoid(%conv) %y = Mul(%conv, %gate) return %y"),
            "Transpose FusedConv Transpose");
}

// `reader` is a node's op and operands, then the start of its attributes.
std::string padded(const std::string& reader, const char* activation = "Relu",
                   const char* fill = "0", const char* low = "0, 1, 0, 0") {
  return cat("input %x: float32[n, h, 4, 4] input %w: float32[4, 4, 3, 3] %a = ", activation,
             "(%x) %p = Pad(%a, float32[]{", fill, "}) {low = [", low,
             "], high = [0, 1, 2, 0]} %y = ", reader,
             "strides = [2, 1], dilations = [1, 1], low = [0, 1], high = [1, 0]} return %y");
}

TEST(Padding, ZerosAroundAnImageJoinAConvolution) {
  const std::string reader = "Conv(%p, %w) {";
  EXPECT_EQ(steps(padded(reader, "Neg"), {"w"}), "Neg Conv");
  EXPECT_EQ(steps(padded(reader, "Neg", "1"), {"w"}), "Neg Pad Conv");
  EXPECT_EQ(steps(padded(reader, "Neg", "0", "1, 1, 0, 0"), {"w"}), "Neg Pad Conv");
}

TEST(Padding, ZerosJoinAMaxPoolOnlyIfTheyCannotWin) {
  const std::string reader = "MaxPool(%p) {window = [3, 3], ";
  EXPECT_EQ(steps(padded(reader), {}), "Relu MaxPool");
  EXPECT_EQ(steps(padded(reader, "Neg"), {}), "Neg Pad MaxPool");
  EXPECT_EQ(steps(padded(reader, "Relu", "0", "0, 3, 0, 0"), {}), "Relu Pad MaxPool");
  EXPECT_EQ(steps(padded(reader, "Relu", "0", "0, 1, 0, 1"), {}), "Relu Pad MaxPool");
  EXPECT_EQ(steps(padded("AveragePool(%p) {window = [3, 3], "), {}), "Relu Pad AveragePool");
}

TEST(Padding, AnEmptyImageStillHasItsZeros) {
  for (const char* reader : {"Conv(%p, %w) {", "MaxPool(%p) {window = [3, 3], "}) {
    const std::string text = padded(reader);
    const Model model = model_of(text, {.device = "CPU"});
    std::vector<Tensor> inputs = random_inputs(model);
    inputs[0] = random_inputs(model_of("input %x: float32[1, 0, 4, 4] return %x"))[0];
    EXPECT_TRUE(matches_reference(text, model, inputs));
  }
}

TEST(MatMuls, TakeABiasAResidualAndAnActivation) {
  const std::string matmul = R"(
      input %x: float32[n, 4]  input %w: float32[4, 4]  input %scale: float32[4]  input %shift: float32[1, 4]
      input %row: float32[4, 1, 1]
      %product = MatMul(%x, %w) {transpose_b = true} )";
  EXPECT_EQ(steps(matmul + "%a = Mul(%product, %scale) %b = Add(%shift, %a) %c = Add(%b, %x) %y = "
                           "Gelu(%c) return %y"),
            "FusedMatMul");
  EXPECT_EQ(steps(matmul + "%y = Add(%product, %row) return %y"), "MatMul Add");
}

}  // namespace
}  // namespace tenon::test
