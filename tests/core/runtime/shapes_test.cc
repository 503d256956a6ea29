// Symbolic dimensions, guards, segments and specialisation.
#include "tests/support/models.h"

namespace tenon::test {
namespace {

class Shapes : public testing::TestWithParam<const char*> {
 protected:
  static Model load(const std::string& text) { return model_of(text, {.device = GetParam()}); }
};

INSTANTIATE_TEST_SUITE_P(OnEachDevice, Shapes, testing::Values("CPU", "REFERENCE"));

TEST_P(Shapes, ADimensionThatTurnsOutToBeOneBroadcasts) {
  const Model model = load("input %a: int32[n] input %b: int32[m] %y = Add(%a, %b) return %y");
  EXPECT_EQ(run_text(model, {"int32[2]{1, 2}", "int32[2]{10, 20}"}), "int32[2]{11, 22}");
  EXPECT_EQ(run_text(model, {"int32[1]{1}", "int32[3]{10, 20, 30}"}), "int32[3]{11, 21, 31}");
  EXPECT_EQ(run_text(model, {"int32[2]{1, 2}", "int32[1]{10}"}), "int32[2]{11, 12}");
  EXPECT_EQ(run_text(model, {"int32[0]{}", "int32[1]{10}"}), "int32[0]{}");
  EXPECT_TRUE(is_invalid(
      [&] {
        run_text(model, {"int32[2]{1, 2}", "int32[3]{1, 2, 3}"});
      },
      "node 'y' (Add): cannot broadcast [2] with [3]"));
  EXPECT_EQ(run_text(model, {"int32[2]{1, 2}", "int32[2]{10, 20}"}), "int32[2]{11, 22}");
}

TEST_P(Shapes, ADimensionThatTurnsOutToBeZero) {
  const Model model = load(R"(
      input %x: float32[n, 2]
      %largest = Reduce(%x) {kind = "max", axes = [0]}
      %gram = MatMul(%x, %x) {transpose_a = true}
      %y = Add(%gram, float32[2]{1, 2})
      %soft = Softmax(%x) {axis = 1}
      return %largest, %y, %soft)");
  const std::string one_row =
      "float32[1, 2]{3, 3}, float32[2, 2]{10, 11, 10, 11}, float32[1, 2]{0.5, 0.5}";
  EXPECT_EQ(run_text(model, {"float32[1, 2]{3, 3}"}), one_row);
  EXPECT_EQ(run_text(model, {"float32[0, 2]{}"}),
            "float32[1, 2]{-inf, -inf}, float32[2, 2]{1, 2, 1, 2}, float32[0, 2]{}");
  EXPECT_EQ(run_text(model, {"float32[1, 2]{3, 3}"}), one_row);
}

TEST_P(Shapes, EqualNamesAreOnlyAGuess) {
  const Model model =
      load(R"(input %a: int32["?"] input %b: int32["?"] %y = Concat(%a, %b) {axis = 0} return %y)");
  EXPECT_EQ(run_text(model, {"int32[1]{1}", "int32[1]{2}"}), "int32[2]{1, 2}");
  EXPECT_EQ(run_text(model, {"int32[1]{1}", "int32[2]{2, 3}"}), "int32[3]{1, 2, 3}");
}

TEST_P(Shapes, SizesMayDependOnData) {
  const Model model = load(R"(
      input %x: int64[n]
      %doubled = Add(%x, %x)
      %count = Reduce(%x) {kind = "min", axes = [0]}
      ReadSizes(%count) {symbols = [$k]}
      %front = Slice(%doubled) {starts = [0], sizes = [$k], steps = [1]}
      %size = Sizes() {values = [n - $k], shape = []}
      return %front, %count, %size)");
  EXPECT_EQ(run_text(model, {"int64[3]{5, 2, 9}"}), "int64[2]{10, 4}, int64[1]{2}, int64[]{1}");
  EXPECT_EQ(run_text(model, {"int64[3]{5, 0, 9}"}), "int64[0]{}, int64[1]{0}, int64[]{3}");
  EXPECT_TRUE(is_invalid([&] { run_text(model, {"int64[3]{5, 4, 9}"}); },
                         "the slice leaves axis 0 of [3]"));
  EXPECT_TRUE(is_invalid([&] { run_text(model, {"int64[3]{5, -1, 9}"}); }, "must not be negative"));
}

TEST_P(Shapes, AConstantMayBeViewedInASymbolicShape) {
  const Model model = load(R"(
      input %x: int32[n, m]
      %view = Reshape(int32[4]{1, 2, 3, 4}) {shape = [n, m]}  %y = Add(%x, %view)
      return %y, %view)");
  EXPECT_EQ(run_text(model, {"int32[2, 2]{10, 20, 30, 40}"}),
            "int32[2, 2]{11, 22, 33, 44}, int32[2, 2]{1, 2, 3, 4}");
  EXPECT_TRUE(is_invalid([&] { run_text(model, {"int32[1, 1]{0}"}); }, "cannot reshape [4]"));
}

TEST_P(Shapes, OutputsNeverShareMemory) {
  const Model model = load(
      "input %x: int32[2] %y = Neg(%x) %z = Reshape(%y) {shape = [1, 2]} return %x, %y, %z, "
      "int32[]{7}");
  const std::vector<Tensor> inputs = {tensor_of("int32[2]{1, 2}")};
  for (int i = 0; i < 2; ++i) {
    const std::vector<Tensor> outputs = unwrap(model.run_in_order(inputs));
    EXPECT_EQ(join(outputs, text_of),
              "int32[2]{1, 2}, int32[2]{-1, -2}, int32[1, 2]{-1, -2}, int32[]{7}");
    EXPECT_NE(outputs[1].data(), outputs[2].data());
    for (const Tensor& output : outputs) output.values<int32_t>()[0] = 99;
  }
}

TEST_P(Shapes, StepsThatAreAlikeKeepTheirOwnOperandsAndNames) {
  const Model model = load(R"(
      input %x: int32[n]  input %i: int64[m]  input %j: int64[m]
      %first = Gather(%x, %i)  %second = Gather(%x, %j)
      return %first, %second)");
  EXPECT_EQ(run_text(model, {"int32[2]{5, 6}", "int64[1]{0}", "int64[1]{1}"}),
            "int32[1]{5}, int32[1]{6}");
  EXPECT_TRUE(is_invalid(
      [&] {
        run_text(model, {"int32[2]{5, 6}", "int64[1]{0}", "int64[1]{2}"});
      },
      "node 'second'"));
}

TEST(FixedShapes, ReplaceTheSymbols) {
  const std::string text = "input %x: int32[n, 2] %y = Reshape(%x) {shape = [2*n]} return %y";
  EXPECT_EQ(type_string(model_of(text).outputs()[0]), "int32[2*n]");
  const Model fixed = model_of(text, {.shapes = {{"x", {3, 2}}}});
  EXPECT_EQ(type_string(fixed.outputs()[0]), "int32[6]");
  EXPECT_TRUE(is_invalid([&] { run_text(fixed, {"int32[1, 2]{1, 2}"}); },
                         "expected int32[3, 2], got int32[1, 2]"));
  EXPECT_TRUE(is_invalid(
      [&] {
        model_of(text, {.shapes = {{"x", {3, 3}}}});
      },
      "does not fit int32[n, 2]"));
}

}  // namespace
}  // namespace tenon::test
