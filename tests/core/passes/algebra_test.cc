#include "core/passes/passes.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

const std::string x = "input %x: float32[n, 2, 4] ";

TEST(Rewrite, MergesEqualNodesAndDropsDeadOnes) {
  EXPECT_TRUE(rewrites({},
                       x + "%dead = Exp(%x) %a = Add(%x, float32[]{1}) %b = Add(float32[]{1}, %x) "
                           "%y = Mul(%a, %b) return %y",
                       x + "%a = Add(%x, float32[]{1}) %y = Mul(%a, %a) return %y"));
  EXPECT_TRUE(
      leaves({}, x + "%a = Sub(%x, float32[]{1}) %b = Sub(float32[]{1}, %x) return %a, %b"));
  EXPECT_TRUE(
      leaves({}, x + "%a = Div(%x, float32[]{0}) %b = Div(%x, float32[]{-0}) return %a, %b"));
}

TEST(Algebra, DropsOpsThatDoNothing) {
  for (const char* op : {"Reshape(%x) {shape = [n, 2, 4]}", "Cast(%x) {to = float32}",
                         "Transpose(%x) {perm = [0, 1, 2]}", "Mul(float32[1]{1}, %x)",
                         "Div(%x, float32[]{1})", "Concat(%x) {axis = 1}",
                         "Slice(%x) {starts = [0, 0, 0], sizes = [n, 2, 4], steps = [1, 1, 1]}"}) {
    EXPECT_TRUE(rewrites(algebra_rules(), cat(x, "%y = ", op, " return %y"), x + "return %x"));
  }
}

TEST(Algebra, KeepsWhatOnlyLooksIdle) {
  for (const char* op :
       {"Mul(%x, float32[1, 1, 1, 1]{1})", "Div(float32[]{1}, %x)", "Mul(%x, float32[]{0})",
        "Sub(%x, %x)", "Slice(%x) {starts = [0, 0, 3], sizes = [n, 2, 4], steps = [1, 1, -1]}"}) {
    EXPECT_TRUE(leaves(algebra_rules(), cat(x, "%y = ", op, " return %y")));
  }
  EXPECT_TRUE(leaves(algebra_rules(),
                     x + "%i = Cast(%x) {to = int32} %y = Cast(%i) {to = float32} return %y"));
  EXPECT_TRUE(leaves(algebra_rules(),
                     "input %x: float32[3, 3] %y = Transpose(%x) {perm = [1, 0]} return %y"));
}

TEST(Algebra, JoinsMovements) {
  EXPECT_TRUE(rewrites(
      algebra_rules(),
      x + "%a = Transpose(%x) {perm = [1, 2, 0]} %y = Transpose(%a) {perm = [1, 0, 2]} return %y",
      x + "%y = Transpose(%x) {perm = [2, 1, 0]} return %y"));
  EXPECT_TRUE(
      rewrites(algebra_rules(),
               x + "%a = Reshape(%x) {shape = [8*n]} %y = Reshape(%a) {shape = [8, n]} return %y",
               x + "%y = Reshape(%x) {shape = [8, n]} return %y"));
}

TEST(Algebra, FoldsScalarsSoThatPatternsSeeThem) {
  EXPECT_EQ(
      ops_of(model_of(x + "%zero = Cast(int64[]{0}) {to = float32} %y = Max(%x, %zero) return %y")),
      "Relu");
}

TEST(Transposes, SinkUntilTheyCancel) {
  Rules rules = algebra_rules();
  for (const Rule& rule : transpose_sinking_rules()) rules.push_back(rule);
  EXPECT_TRUE(rewrites(rules, x + R"(
      %t = Transpose(%x) {perm = [2, 0, 1]}
      %a = Mul(%t, float32[2]{3, 5})
      %b = Pad(%a, float32[]{7}) {low = [1, 0, 0], high = [0, 0, 2]}
      %c = Concat(%b, %b) {axis = 0}
      %d = Reduce(%c) {kind = "sum", axes = [2]}
      %y = Transpose(%d) {perm = [1, 2, 0]}
      return %y)",
                       x + R"(
      %scale = Reshape(float32[2]{3, 5}) {shape = [1, 2, 1]}
      %a = Mul(%x, %scale)
      %b = Pad(%a, float32[]{7}) {low = [0, 0, 1], high = [0, 2, 0]}
      %c = Concat(%b, %b) {axis = 2}
      %y = Reduce(%c) {kind = "sum", axes = [1]}
      return %y)"));
}

TEST(Transposes, StayWhereSinkingWouldAddOne) {
  EXPECT_TRUE(leaves(
      transpose_sinking_rules(),
      "input %x: float32[3, 3] %t = Transpose(%x) {perm = [1, 0]} %y = Add(%t, %x) return %y"));
}

TEST(Transposes, EnterAMatMulOnlyIfTheySwapItsAxes) {
  EXPECT_TRUE(rewrites(transpose_sinking_rules(),
                       x + "%t = Transpose(%x) {perm = [0, 2, 1]} %y = MatMul(%x, %t) return %y",
                       x + "%y = MatMul(%x, %x) {transpose_b = true} return %y"));
  EXPECT_TRUE(leaves(transpose_sinking_rules(),
                     "input %x: float32[2, 2, 2] %t = Transpose(%x) {perm = [1, 0, 2]} %y = "
                     "MatMul(%x, %t) return %y"));
}

TEST(Transposes, BecomeViewsIfNoElementMoves) {
  const std::string column = "input %x: float32[n, 1, 4] ";
  EXPECT_TRUE(rewrites(transpose_cleanup_rules(),
                       column + "%y = Transpose(%x) {perm = [0, 2, 1]} return %y",
                       column + "%y = Reshape(%x) {shape = [n, 4, 1]} return %y"));
  EXPECT_TRUE(leaves(transpose_cleanup_rules(),
                     column + "%y = Transpose(%x) {perm = [2, 1, 0]} return %y"));
}

}  // namespace
}  // namespace tenon::test
