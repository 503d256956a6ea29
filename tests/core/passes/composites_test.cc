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

TEST(Composites, GeluWithErfc) {
  const std::string text = x + R"(
      %negated = Neg(%x)
      %scaled = Mul(%negated, float32[]{0.70710677})
      %gate = Erfc(%scaled)
      %half = Mul(float32[]{0.5}, %x)
      %y = Mul(%half, %gate)
      return %y)";
  const std::string fused = x + "%y = Gelu(%x) return %y";
  EXPECT_TRUE(rewrites(composite_rules(), text, fused));
  EXPECT_TRUE(rewrites(
      composite_rules(),
      edited(text, "Mul(%negated, float32[]{0.70710677})", "Div(%x, float32[]{-1.4142135})"),
      fused));
  EXPECT_TRUE(leaves(composite_rules(), edited(text, "Neg(", "Abs(")));
  EXPECT_TRUE(leaves(composite_rules(), edited(text, "0.707", "-0.707")));
  EXPECT_TRUE(leaves(composite_rules(), edited(text, "Erfc", "Erf")));
}

TEST(Composites, Swish) {
  const std::string text = x + "%gate = Sigmoid(%x) %y = Mul(%gate, %x) return %y";
  EXPECT_TRUE(rewrites(composite_rules(), text, x + "%y = Swish(%x) return %y"));
  EXPECT_TRUE(leaves(composite_rules(),
                     edited(text, "%gate = Sigmoid(%x)", "%z = Neg(%x) %gate = Sigmoid(%z)")));
  EXPECT_TRUE(leaves(composite_rules(), text + ", %gate"));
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
  EXPECT_TRUE(rewrites(layer_norm_rules(), layer_norm,
                       x + "%y = LayerNorm(%x) {epsilon = 0.25} return %y"));
  EXPECT_TRUE(leaves(layer_norm_rules(), edited(layer_norm, "axes = [1]", "axes = [0]")));
  EXPECT_TRUE(leaves(layer_norm_rules(), edited(layer_norm, "Mean(%square) {axes = [1]}",
                                                "Mean(%square) {axes = [0, 1]}")));
  EXPECT_TRUE(leaves(layer_norm_rules(), edited(layer_norm, "Sub(%x, %mean)", "Sub(%mean, %x)")));
  EXPECT_TRUE(leaves(layer_norm_rules(), layer_norm + ", %mean"));
}

TEST(Composites, LayerNormTakesOnlyARowAsItsScaleAndShift) {
  const std::string norm = x + "%n = LayerNorm(%x) {epsilon = 0.25} ";
  EXPECT_TRUE(rewrites(
      layer_norm_rules(),
      norm + "%s = Mul(float32[2]{2, 3}, %n) %y = Add(%s, float32[2]{4, 5}) return %y",
      x + "%y = LayerNorm(%x, float32[2]{2, 3}, float32[2]{4, 5}) {epsilon = 0.25} return %y"));
  EXPECT_TRUE(leaves(layer_norm_rules(), norm + "%y = Mul(%n, float32[2, 1]{2, 3}) return %y"));
  EXPECT_TRUE(leaves(layer_norm_rules(), norm + "%y = Mul(%n, float32[2]{2, 3}) return %y, %n"));
  EXPECT_TRUE(leaves(layer_norm_rules(), x + "%n = LayerNorm(%x, _, float32[2]{4, 5}) {epsilon = "
                                             "0.25} %y = Mul(%n, float32[2]{2, 3}) return %y"));
}

TEST(Composites, LayerNormByAReciprocal) {
  const std::string rows = "input %scale: float32[2] input %shift: float32[2] ";
  const auto ending = [&](const std::string& nodes) {
    return rows + edited(layer_norm, "%y = Div(%centred, %deviation)",
                         "%r = Div(float32[]{1}, %deviation) " + nodes);
  };
  const auto fused = [&](const char* operands) {
    return rows + x + "%y = LayerNorm(" + operands + ") {epsilon = 0.25} return %y";
  };
  const std::string plain = ending("%y = Mul(%r, %centred)");
  const std::string scaled = ending("%f = Mul(%r, %scale) %y = Mul(%centred, %f)");
  const std::string spread = ending(R"(%f = Mul(%r, %scale) %a = Mul(%x, %f) %b = Mul(%mean, %f)
      %c = Sub(%shift, %b) %y = Add(%a, %c))");
  EXPECT_TRUE(rewrites(layer_norm_rules(), plain, fused("%x")));
  EXPECT_TRUE(rewrites(layer_norm_rules(), scaled, fused("%x, %scale")));
  EXPECT_TRUE(rewrites(layer_norm_rules(), spread, fused("%x, %scale, %shift")));
  EXPECT_TRUE(leaves(layer_norm_rules(), edited(plain, "float32[]{1}", "float32[]{2}")));
  EXPECT_TRUE(leaves(layer_norm_rules(), edited(scaled, "Mul(%centred, %f)", "Mul(%x, %f)")));
  EXPECT_TRUE(
      leaves(layer_norm_rules(), edited(scaled, "%scale: float32[2]", "%scale: float32[3, 1, 2]")));
  EXPECT_TRUE(leaves(layer_norm_rules(), edited(spread, "Sub(%shift, %b)", "Sub(%b, %shift)")));
  EXPECT_TRUE(leaves(layer_norm_rules(), edited(spread, "Mul(%mean, %f)", "Mul(%mean, %r)")));
  EXPECT_TRUE(leaves(layer_norm_rules(), spread + ", %f"));
}

TEST(Composites, LayerNormWithACorrectedVariance) {
  const std::string text = edited(layer_norm, "%safe = Add(%variance", R"(
      %drift = Mean(%centred) {axes = [1]}
      %error = Mul(%drift, %drift)
      %corrected = Sub(%variance, %error)
      %spread = Relu(%corrected)
      %safe = Add(%spread)");
  EXPECT_TRUE(
      rewrites(layer_norm_rules(), text, x + "%y = LayerNorm(%x) {epsilon = 0.25} return %y"));
  EXPECT_TRUE(
      leaves(layer_norm_rules(), edited(text, "Mul(%drift, %drift)", "Mul(%drift, %mean)")));
  EXPECT_TRUE(leaves(layer_norm_rules(),
                     edited(text, "Mean(%centred) {axes = [1]}", "Mean(%centred) {axes = [0]}")));
}

TEST(Composites, LayerNormAsABatchNormOfRows) {
  const std::string input = "input %x: float32[n, 2, 3] ";
  const std::string text = input + R"(
      %rows = Reshape(%x) {shape = [1, 2*n, 3, 1]}
      %ones = Broadcast(float32[]{1}) {shape = [2*n, 1, 1]}
      %zeros = Broadcast(float32[]{0}) {shape = [2*n, 1, 1]}
      %mean = Mean(%rows) {axes = [0, 2, 3]}
      %centred = Sub(%rows, %mean)
      %square = Mul(%centred, %centred)
      %variance = Mean(%square) {axes = [0, 2, 3]}
      %safe = Add(%variance, float32[]{0.25})
      %deviation = Sqrt(%safe)
      %factor = Div(%ones, %deviation)
      %scaled = Mul(%centred, %factor)
      %shifted = Add(%scaled, %zeros)
      %y = Reshape(%shifted) {shape = [n, 2, 3]}
      return %y)";
  Rules rules = algebra_rules();
  std::ranges::copy(layer_norm_rules(), std::back_inserter(rules));
  EXPECT_TRUE(rewrites(rules, text, input + "%y = LayerNorm(%x) {epsilon = 0.25} return %y"));
  EXPECT_TRUE(leaves(rules, edited(text, "[0, 2, 3]", "[0, 1, 3]")));
  for (const std::string& other : {edited(text, "float32[]{0}", "float32[]{1}"),
                                   edited(text, "{shape = [n, 2, 3]}", "{shape = [n, 3, 2]}")}) {
    const Model model = model_of(other);
    EXPECT_TRUE(matches_reference(other, model, random_inputs(model))) << other;
  }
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

TEST(Composites, ABiasForEachHeadJoinsItsMatMul) {
  const std::string product =
      "input %x: float32[2, 3] input %w: float32[3, 4] %p = MatMul(%x, %w) ";
  const std::string text = product + R"(
      %heads = Reshape(%p) {shape = [2, 2, 2]}
      %y = Add(%heads, float32[2, 2]{1, 2, 3, 4}) return %y)";
  EXPECT_TRUE(rewrites(composite_rules(), text, product + R"(
      %bias = Reshape(float32[2, 2]{1, 2, 3, 4}) {shape = [4]}
      %sum = Add(%p, %bias)
      %y = Reshape(%sum) {shape = [2, 2, 2]} return %y)"));
  EXPECT_TRUE(leaves(composite_rules(), edited(text, "float32[2, 2]{", "float32[2, 1, 2]{")));
  EXPECT_TRUE(leaves(composite_rules(), edited(text, "float32[2, 2]{", "float32[2, 2, 1]{")));
  EXPECT_TRUE(
      leaves(composite_rules(), edited(text, "float32[2, 2]{1, 2, 3, 4}", "float32[2]{1, 2}")));
  EXPECT_TRUE(leaves(composite_rules(), text + ", %p"));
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
