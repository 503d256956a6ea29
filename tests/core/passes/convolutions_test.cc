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
