// Which nodes become one step, and the near misses that must not.
#include "tenon/function.h"
#include "tenon/ops.h"
#include "tenon/testing.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

TEST(Jit, AddsTwoScalars) {
  TENON_SKIP_UNLESS_BUILT_WITH_XLA();
  const auto compiled = function([](const Tensor& x, const Tensor& y) { return add(x, y); }, true);
  EXPECT_EQ(text_of(unwrap(compiled(1.0, 1.0))), "float32[]{2}");
}

TEST(Jit, OnIsRefusedWhereThereIsNoCompiler) {
  const std::string text = "input %x: float32[2] %y = Neg(%x) return %y";
  EXPECT_TRUE(is_error(try_model_of(text, {.device = "REFERENCE", .jit_compile = true}).status(),
                       errors::INVALID_ARGUMENT,
                       is_built_with_xla() ? "REFERENCE:0 cannot compile: it does not advertise xla"
                                           : "this build has no compiler"));
  EXPECT_EQ(unwrap(find_device("CPU")).has("xla"), is_built_with_xla());
}

class Fusing : public testing::Test {
 protected:
  void SetUp() override { TENON_SKIP_UNLESS_BUILT_WITH_XLA(); }

  // Such as "Neg+Exp MatMul". It also checks the results, at sizes that include 0 and 1.
  static std::string steps_of(const std::string& text) {
    const Model model = model_of(text, {.device = "CPU", .jit_compile = true});
    for (const int64_t size : {17, 0, 1, 300})
      EXPECT_TRUE(matches_reference(text, model, random_inputs(model, size)));
    std::string steps;
    for (const StepInfo& step : unwrap(model.explain())) {
      std::string ops = step.fused_ops.empty() ? step.op : "";
      for (const std::string& op : step.fused_ops) ops += (ops.empty() ? "" : "+") + op;
      steps += (steps.empty() ? "" : " ") + ops;
    }
    return steps;
  }
};

TEST_F(Fusing, AChainWithBroadcastsCastsAndSelects) {
  EXPECT_EQ(steps_of(R"(
      input %a: float32[n, 1]  input %b: int32[m]  input %c: float32[k, m]
      %f = Cast(%b) {to = float32}  %e = Exp(%a)  %s = Add(%e, %f)
      %t = Less(%s, %c)  %y = Select(%t, %s, %c)
      return %y)"),
            "Cast+Exp+Add+Less+Select");
}

TEST_F(Fusing, MovementIsIndexing) {
  EXPECT_EQ(steps_of(R"(
      input %x: float32[8, n]  input %table: float32[9, 8]  input %ids: int32[n]
      %t = Transpose(%x) {perm = [1, 0]}
      %low = Slice(%t) {starts = [0, 0], sizes = [n, 3], steps = [1, 1]}
      %high = Slice(%t) {starts = [0, 7], sizes = [n, 4], steps = [1, -1]}
      %minus = Neg(%high)
      %joined = Concat(%minus, %low) {axis = 1}
      %padded = Pad(%joined, float32[]{5}) {low = [0, 1], high = [0, 0]}
      %kept = Min(%ids, int32[]{8})
      %rows = Gather(%table, %kept)
      %y = Mul(%padded, %rows)
      return %y)"),
            "Slice+Slice+Neg+Concat+Pad+Transpose+Min+Gather+Mul");
}

TEST_F(Fusing, ANormThatNoPatternKnowsIsOneKernel) {
  const std::string steps = steps_of(R"(
      input %x: float32[b, 5, n]  input %gain: float32[m]
      %top = Reduce(%x) {kind = "max", axes = [2]}  %d = Sub(%x, %top)  %a = Abs(%d)
      %spread = Mean(%a) {axes = [2]}  %safe = Add(%spread, float32[]{1})  %scale = Log(%safe)
      %scaled = Mul(%d, %scale)  %y = Mul(%scaled, %gain)
      return %y)");
  // The operands of the mean's Div come in the order in which the C++ compiler evaluates them.
  EXPECT_TRUE(steps == "Reduce+Sub+Abs+Cast+Reduce+Div+Add+Log+Mul+Mul" ||
              steps == "Reduce+Sub+Abs+Reduce+Cast+Div+Add+Log+Mul+Mul")
      << steps;
}

TEST_F(Fusing, SeveralOutputs) {
  EXPECT_EQ(steps_of(R"(
      input %x: float32[n, m]
      %e = Exp(%x)  %sum = Reduce(%e) {kind = "sum", axes = [1]}  %y = Div(%e, %sum)  %z = Neg(%e)
      return %y, %z, %e)"),
            "Exp+Reduce+Div+Neg");
  EXPECT_EQ(steps_of(R"(
      input %x: int64[n, m]
      %least = Reduce(%x) {kind = "min", axes = [1]}  %most = Reduce(%x) {kind = "max", axes = [1]}
      return %least, %most)"),
            "Reduce+Reduce");
}

TEST_F(Fusing, NeverMakesACycleThroughALibraryCall) {
  EXPECT_EQ(steps_of(R"(
      input %x: float32[n, n]
      %a = Abs(%x)  %b = Neg(%a)  %p = MatMul(%b, %x)  %c = Mul(%p, %a)  %y = Sub(%c, %b)
      return %y)"),
            "Abs+Neg MatMul Mul+Sub");
}

TEST_F(Fusing, CostlyWorkIsNotRepeatedForEachRow) {
  EXPECT_EQ(
      steps_of(
          "input %x: float32[n, m] input %b: float32[m] %e = Exp(%b) %y = Add(%x, %e) return %y"),
      "Exp Add");
}

TEST_F(Fusing, AnOutputIsNeverComputedInPart) {
  EXPECT_EQ(steps_of(R"(
      input %x: float32[n, 4]
      %a = Abs(%x)  %y = Slice(%a) {starts = [0, 1], sizes = [n, 2], steps = [1, 1]}
      return %y, %a)"),
            "Abs Slice");
}

TEST_F(Fusing, ReductionsShareOnlyTheirOwnRow) {
  EXPECT_EQ(steps_of(R"(
      input %x: int32[n, n]
      %down = Reduce(%x) {kind = "sum", axes = [0]}  %across = Reduce(%x) {kind = "sum", axes = [1]}
      %a = Sub(%x, %down)  %y = Sub(%a, %across)
      return %y)"),
            "Reduce Reduce+Sub+Sub");
}

TEST_F(Fusing, GoesThroughAReshapeThatSplitsAndNotOneThatJoins) {
  EXPECT_EQ(steps_of(R"(
      input %x: float32[n, 6]  input %b: float32[6]
      %a = Add(%x, %b)  %r = Reshape(%a) {shape = [n, 2, 3]}  %y = Transpose(%r) {perm = [1, 0, 2]}
      return %y)"),
            "Add+Transpose");
  EXPECT_EQ(steps_of(R"(
      input %x: float32[n, 2, 3]  input %b: float32[3]
      %a = Add(%x, %b)  %r = Reshape(%a) {shape = [n, 6]}  %y = Neg(%r)
      return %y)"),
            "Add Neg");
}

TEST_F(Fusing, EachOpOnANarrowFloatStillRounds) {
  const Model model =
      model_of("input %x: float16[1] %a = Add(%x, float16[]{1}) %y = Sub(%a, %x) return %y");
  EXPECT_EQ(ops_of(model), "Fusion");
  EXPECT_EQ(run_text(model, {"float16[1]{2048}"}), "float16[1]{0}");
}

TEST_F(Fusing, FaultsAreThoseOfTheOpsOneByOne) {
  const std::string inputs = "input %x: int32[n] input %i: int32[m] input %rows: int32[k, 1] ";
  const std::vector feeds = {tensor_of("int32[2]{5, 6}"), tensor_of("int32[2]{0, 2}"),
                             tensor_of("int32[0, 1]{}")};
  for (const char* body : {
           "%bad = Gather(%x, %i) %a = Neg(%bad) %y = Abs(%a)",
           "%bad = Div(%x, %i) %a = Neg(%bad) %y = Abs(%a)",
           "%good = Div(%i, %x) %bad = Gather(%x, %i) %y = Add(%good, %bad)",
           "%bad = Gather(%x, %i) %y = Div(%bad, %x)",
           // The element that is at fault is cut off, or broadcast into nothing.
           "%bad = Gather(%x, %i) %y = Slice(%bad) {starts = [0], sizes = [1], steps = [1]}",
           "%bad = Gather(%x, %i) %y = Add(%bad, %rows)",
       }) {
    const std::string text = cat(inputs, body, " return %y");
    const Status expected =
        model_of(text, {.device = "CPU", .jit_compile = false}).run_in_order(feeds).status();
    EXPECT_TRUE(is_error(expected, errors::INVALID_ARGUMENT, "node 'bad'"));
    EXPECT_EQ(model_of(text, {.device = "CPU", .jit_compile = true}).run_in_order(feeds).status(),
              expected)
        << text;
  }
  // Padding is no divisor.
  const Model padded = model_of(
      inputs + "%q = Div(%x, %x) %y = Pad(%q, int32[]{0}) {low = [1], high = [0]} return %y");
  EXPECT_EQ(text_of(run(padded, feeds)), "int32[3]{0, 1, 1}");
}

TEST_F(Fusing, StopsAtAReadOfSizes) {
  const Model model = model_of(R"(
      input %x: int64[1]
      %count = Add(%x, %x)
      ReadSizes(%count) {symbols = [$n]}
      %steps = Iota() {size = [$n]}  %y = Mul(%steps, %count)
      return %y)");
  EXPECT_EQ(ops_of(model), "Add ReadSizes Fusion");
  EXPECT_EQ(run_text(model, {"int64[1]{2}"}), "int64[4]{0, 4, 8, 12}");
}

TEST_F(Fusing, ALongChainBecomesSeveralRegions) {
  std::string text = "input %v0: int32[n] ";
  for (int i = 0; i < 5000; ++i) text += cat("%v", i + 1, " = Add(%v", i, ", int32[]{1}) ");
  const Model model = model_of(text + "return %v5000");
  EXPECT_LT(unwrap(model.explain()).size(), 50U);
  EXPECT_EQ(run_text(model, {"int32[2]{0, 5}"}), "int32[2]{5000, 5005}");
}

TEST_F(Fusing, OnNamesTheOpThatTheDeviceCannotRun) {
  const std::string text =
      R"(input %x: complex64[4] %running = Scan(%x) {kind = "sum", axis = 0} return %running)";
  EXPECT_TRUE(is_error(try_model_of(text, {.device = "CPU", .jit_compile = true}).status(),
                       errors::INVALID_ARGUMENT,
                       "CPU:0 cannot run node 'running' (Scan): no kernel"));
  EXPECT_EQ(unwrap(model_of(text, {.device = "CPU"}).explain())[0].device, "REFERENCE:0");
}

}  // namespace
}  // namespace tenon::test
