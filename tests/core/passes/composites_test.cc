#include "absl/strings/str_replace.h"
#include "core/passes/passes.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

const std::string x = "input %x: float32[2, 2] ";

std::string edited(const std::string& text, const std::string& from, const std::string& to) {
  EXPECT_NE(text.find(from), std::string::npos) << from;
  return absl::StrReplaceAll(text, {{from, to}});
}

const std::string gelu = x + R"(
    %scaled = Div(%x, float32[]{1.4142135})
    %erf = Erf(%scaled)
    %gate = Add(%erf, float32[]{1})
    %product = Mul(%x, %gate)
    %y = Mul(%product, float32[]{0.5})
    return %y)";

TEST(Composites, GeluInEachSpelling) {
  const std::string fused = x + "%y = Gelu(%x) return %y";
  EXPECT_TRUE(rewrites(composite_rules(), gelu, fused));
  EXPECT_TRUE(rewrites(composite_rules(), edited(gelu, "Mul(%x, %gate)", "Mul(%gate, %x)"), fused));
  EXPECT_TRUE(rewrites(
      composite_rules(),
      edited(gelu, "Div(%x, float32[]{1.4142135})", "Mul(%x, float32[]{0.70710677})"), fused));
}

TEST(Composites, GeluNearMisses) {
  EXPECT_TRUE(leaves(composite_rules(), edited(gelu, "1.4142135", "1.41")));
  EXPECT_TRUE(leaves(composite_rules(), edited(gelu, "Div(%x, float32[]{1.4142135})",
                                               "Div(float32[]{1.4142135}, %x)")));
  EXPECT_TRUE(leaves(composite_rules(), edited(gelu, "Mul(%x, %gate)", "Mul(%scaled, %gate)")));
  EXPECT_TRUE(leaves(composite_rules(), edited(gelu, "float32[]{0.5}", "float32[1, 1, 1]{0.5}")));
  EXPECT_TRUE(leaves(composite_rules(), gelu + ", %erf"));
}

TEST(Composites, GeluWithTanh) {
  const std::string text = x + R"(
      %cube = Pow(%x, float32[]{3})
      %small = Mul(%cube, float32[]{0.044715})
      %sum = Add(%x, %small)
      %scaled = Mul(%sum, float32[]{0.7978846})
      %tanh = Tanh(%scaled)
      %gate = Add(%tanh, float32[]{1})
      %half = Mul(%x, float32[]{0.5})
      %y = Mul(%half, %gate)
      return %y)";
  const Model model = model_of(text);
  EXPECT_EQ(ops_of(model), "GeluTanh");
  EXPECT_TRUE(matches_reference(text, model, random_inputs(model)));
}

const std::string layer_norm = x + R"(
    %mean = Mean(%x) {axes = [1]}
    %centred = Sub(%x, %mean)
    %square = Mul(%centred, %centred)
    %variance = Mean(%square) {axes = [1]}
    %safe = Add(%variance, float32[]{0.25})
    %deviation = Sqrt(%safe)
    %y = Div(%centred, %deviation)
    return %y)";

TEST(Composites, LayerNorm) {
  EXPECT_TRUE(
      rewrites(composite_rules(), layer_norm, x + "%y = LayerNorm(%x) {epsilon = 0.25} return %y"));
  EXPECT_TRUE(leaves(composite_rules(), edited(layer_norm, "axes = [1]", "axes = [0]")));
  EXPECT_TRUE(leaves(composite_rules(), edited(layer_norm, "Mean(%square) {axes = [1]}",
                                               "Mean(%square) {axes = [0, 1]}")));
  EXPECT_TRUE(leaves(composite_rules(), edited(layer_norm, "Sub(%x, %mean)", "Sub(%mean, %x)")));
  EXPECT_TRUE(leaves(composite_rules(), layer_norm + ", %mean"));
}

TEST(Composites, LayerNormTakesOnlyARowAsItsScaleAndShift) {
  const std::string norm = x + "%n = LayerNorm(%x) {epsilon = 0.25} ";
  EXPECT_TRUE(rewrites(
      composite_rules(),
      norm + "%s = Mul(float32[2]{2, 3}, %n) %y = Add(%s, float32[2]{4, 5}) return %y",
      x + "%y = LayerNorm(%x, float32[2]{2, 3}, float32[2]{4, 5}) {epsilon = 0.25} return %y"));
  EXPECT_TRUE(leaves(composite_rules(), norm + "%y = Mul(%n, float32[2, 1]{2, 3}) return %y"));
  EXPECT_TRUE(leaves(composite_rules(), norm + "%y = Mul(%n, float32[2]{2, 3}) return %y, %n"));
  EXPECT_TRUE(leaves(composite_rules(), x + "%n = LayerNorm(%x, _, float32[2]{4, 5}) {epsilon = "
                                            "0.25} %y = Mul(%n, float32[2]{2, 3}) return %y"));
}

TEST(Composites, ATransposeOfMatricesNeedsNoReshapes) {
  const std::string input = "input %x: float32[n, 2, 3, 3] ";
  const std::string text = input + R"(
      %flat = Reshape(%x) {shape = [2*n, 3, 3]}
      %flipped = Transpose(%flat) {perm = [0, 2, 1]}
      %y = Reshape(%flipped) {shape = [n, 2, 3, 3]} return %y)";
  EXPECT_TRUE(rewrites(composite_rules(), text,
                       input + "%y = Transpose(%x) {perm = [0, 1, 3, 2]} return %y"));
  EXPECT_TRUE(leaves(composite_rules(), edited(text, "[0, 2, 1]", "[1, 0, 2]")));
  EXPECT_TRUE(leaves(composite_rules(), edited(text, "[2*n, 3, 3]", "[n, 6, 3]")));
  EXPECT_TRUE(
      leaves(composite_rules(), edited(text, "{shape = [n, 2, 3, 3]}", "{shape = [2, n, 3, 3]}")));
  EXPECT_TRUE(leaves(composite_rules(), text + ", %flipped"));
}

TEST(Composites, AMatMulOfJoinedRowsPartsThemFirst) {
  const std::string inputs =
      "input %x: float32[n, 2, 2] input %w: float32[2, 2] input %b: float32[2] ";
  const std::string text = inputs + R"(
      %rows = Reshape(%x) {shape = [2*n, 2]}
      %p = MatMul(%rows, %w)
      %s = Add(%p, %b)
      %y = Reshape(%s) {shape = [n, 2, 2]} return %y)";
  Rules rules = algebra_rules();
  std::ranges::copy(composite_rules(), std::back_inserter(rules));
  EXPECT_TRUE(rewrites(rules, text, inputs + "%p = MatMul(%x, %w) %y = Add(%p, %b) return %y"));
  EXPECT_TRUE(rewrites(rules, edited(text, "Reshape(%s)", "Reshape(%p)"),
                       inputs + "%y = MatMul(%x, %w) return %y"));
  EXPECT_TRUE(leaves(rules, edited(text, "{shape = [n, 2, 2]}", "{shape = [n, 4]}")));
  EXPECT_TRUE(leaves(rules, edited(text, "Add(%p, %b)", "Add(%p, %rows)")));
  EXPECT_TRUE(leaves(rules, text + ", %p"));
}

TEST(Composites, Clip) {
  const std::string clip = x + "%a = Max(%x, float32[]{0}) %y = Min(%a, float32[]{1}) return %y";
  EXPECT_TRUE(rewrites(composite_rules(), clip, x + "%y = Clip(%x) {min = 0, max = 1} return %y"));
  EXPECT_TRUE(rewrites(composite_rules(), edited(clip, "{0}", "{-1}"),
                       x + "%y = Clip(%x) {min = -1, max = 1} return %y"));
  EXPECT_TRUE(leaves(composite_rules(), edited(clip, "{0}", "{2}")));
  EXPECT_TRUE(leaves(composite_rules(), edited(clip, "float32[]{0}", "float32[2]{0, -1}")));
}

}  // namespace
}  // namespace tenon::test
