#include "core/ops/ops.h"

#include "core/graph/analysis.h"
#include "core/graph/text.h"
#include "core/ops/op_def.h"
#include "tests/support/tensors.h"

namespace tenon::test {
namespace {

constexpr const char* kInputs = R"(
    input %a: float32[n, 3]  input %b: float32[4]  input %c: float32[m, 1]  input %i: int64[n]
    input %image: float32[n, h, 8, 4]  input %w: float32[6, 2, 3, 3]  input %handle: resource[] )";

std::unique_ptr<Graph> with_inputs(const std::string& op) {
  return graph_of(cat(kInputs, "%y = ", op, " return %y"));
}

constexpr const char* kWindows =
    "strides = [2, 1], dilations = [1, 2], low = [1, 0], high = [1, 0]}";

TEST(TypeRules, InferSymbolicShapes) {
  const std::map<std::string, std::string> results = {
      {"Less(%c, %b)", "bool[m, 4]"},
      {"MatMul(%a, %a) {transpose_b = true}", "float32[n, n]"},
      {"Concat(%a, %a) {axis = 0}", "float32[2*n, 3]"},
      {"Gather(%image, %i) {axis = 2}", "float32[n, h, n, 4]"},
      {cat("Conv(%image, %w) {groups = 2, ", kWindows), "float32[n, div(h + 1, 2), 4, 6]"},
  };
  for (const auto& [op, type] : results)
    EXPECT_EQ(to_string(with_inputs(op)->outputs()[0].type()), type);
}

TEST(TypeRules, SayWhatWasExpectedAndWhatCame) {
  const std::map<std::string, std::string> errors = {
      {"Add(%a, %b)", "cannot broadcast [n, 3] with [4]"},
      {"Add(%a, %i)", "got float32 and int64"},
      {"Exp(%i)", "expected a floating-point type, got int64"},
      {"Add(%a)", "Add takes 2 inputs, not 1"},
      {"Softmax(%a)", "needs the attribute 'axis'"},
      {"Softmax(%a) {axis = 2}", "axis 2 is out of range for rank 2"},
      {"Reshape(%b) {shape = [5]}", "cannot reshape [4] to [5]"},
      {"Transpose(%a) {perm = [0, 0]}", "not an order of the axes"},
      {"Slice(%b) {starts = [1], sizes = [3], steps = [2]}", "the slice leaves axis 0"},
      {"Gather(%a, %b)", "indices, got float32"},
      {cat("Conv(%image, %w) {", kWindows), "weights [6, 2, 3, 3] in 1 groups"},
      {"GuaranteeConst(%handle)", "cannot be a resource variable"},
  };
  for (const auto& error : errors)
    EXPECT_TRUE(is_invalid([&] { with_inputs(error.first); }, error.second));
}

TEST(TypeRules, GuardOnlyWhatTheyCannotProve) {
  EXPECT_TRUE(with_inputs("Reshape(%a) {shape = [3, n]}")->guards().empty());
  const auto graph = with_inputs("Add(%a, %c)");
  ASSERT_EQ(graph->guards().size(), 1U);
  EXPECT_TRUE(graph->guards()[0].holds({{"n", 5}, {"m", 5}}));
  EXPECT_FALSE(graph->guards()[0].holds({{"n", 5}, {"m", 1}}));
}

TEST(Sizes, ArithmeticOnShapesLeavesNoNodes) {
  const auto graph = graph_of(R"(
      input %x: float32[n, m]
      %shape = Sizes() {values = [n, m], shape = [2]}
      %last = Gather(%shape, int64[1]{-1})
      %twice = Mul(%last, int64[]{2})
      %all = Concat(%twice, int64[1]{-1}) {axis = 0}
      %open = Equal(%all, int64[]{-1})
      %y = Select(%open, int64[]{7}, %all)
      return %y)");
  EXPECT_EQ(to_string(known_sizes(graph->outputs()[0]).value()), "[2*m, 7]");
  EXPECT_EQ(live_nodes(*graph).size(), 2U);
}

TEST(Sizes, LeaveToKernelsWhatDimensionsCannotExpress) {
  for (const char* op :
       {"Div(int64[]{-7}, int64[]{2})", "Div(int64[]{1}, int64[]{0})",
        "Cast(int64[]{2}) {to = bool}", "Mul(int32[]{65536}, int32[]{65536})",
        "Add(int64[]{9223372036854775807}, int64[]{1})", "Gather(int64[1]{5}, int64[]{1})"}) {
    EXPECT_FALSE(known_sizes(with_inputs(op)->outputs()[0])) << op;
  }
}

TEST(Constness, FollowsOperandsAndGuarantees) {
  const auto graph = graph_of(R"(
      input %x: float32[2]
      %promised = GuaranteeConst(%x)
      %both = Add(%promised, float32[]{1})
      %mixed = Add(%both, %x)
      %huge = Broadcast(float32[]{1}) {shape = [16384, 16384]}
      return %both, %mixed, %huge)");
  EXPECT_TRUE(graph->outputs()[0].is_constant());
  EXPECT_FALSE(graph->outputs()[1].is_constant());
  EXPECT_FALSE(graph->outputs()[2].is_constant());
}

}  // namespace
}  // namespace tenon::test
