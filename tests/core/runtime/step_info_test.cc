// What steps say about their work, and about each other.
#include "tests/support/models.h"

namespace tenon::test {
namespace {

std::vector<StepInfo> profile_of(const Model& model) {
  const std::vector<Tensor> tensors = random_inputs(model, 3);
  NamedTensors inputs;
  for (size_t i = 0; i < tensors.size(); ++i) inputs[model.inputs()[i].name] = tensors[i];
  return unwrap(model.profile(inputs));
}

StepInfo only_step(const std::string& text) {
  const std::vector<StepInfo> steps = profile_of(model_of(text, {.device = "CPU"}));
  EXPECT_EQ(steps.size(), 1) << ops_of(steps);
  return steps.at(0);
}

std::string edges_of(const std::vector<StepInfo>& steps) {
  return join(steps, [](const StepInfo& step) { return cat(step.op, "(", join(step.reads), ")"); });
}

TEST(StepWork, OfAMatMul) {
  const StepInfo step = only_step(R"(
      input %a: float32[5, n]  input %b: float32[5, 7]
      %p = MatMul(%a, %b) {transpose_a = true}  %y = Relu(%p)  return %y)");
  EXPECT_EQ(step.result, "float32[3, 7]");
  EXPECT_EQ(step.flops, 2 * 3 * 5 * 7);
  EXPECT_EQ(step.bytes, 4 * (5 * 3 + 5 * 7 + 3 * 7));
}

TEST(StepWork, OfAGroupedConvolution) {
  const StepInfo step = only_step(R"(
      input %x: float32[n, 9, 4]  input %w: float32[6, 2, 5]
      %y = Conv(%x, %w) {groups = 2, channels_last = true, strides = [1], dilations = [1],
                         low = [0], high = [0]}
      return %y)");
  EXPECT_EQ(step.flops, 2 * (3 * 5 * 6) * (2 * 5));
}

TEST(StepWork, OfAttention) {
  const StepInfo step = only_step(R"(
      input %q: float32[2, n, 8]  input %k: float32[5, 2, 8]  input %v: float32[2, 5, 4]
      %y = Attention(%q, %k, %v) {k_heads_first = false}  return %y)");
  EXPECT_EQ(step.flops, 2 * (2 * 3 * 5) * (8 + 4));
}

TEST(StepWork, AGatherReadsOnlyWhatItPicks) {
  const StepInfo step = only_step(R"(
      input %table: float32[1000, 8]
      %y = Gather(%table, int32[2]{4, 900}) {axis = 0}  return %y)");
  EXPECT_EQ(step.flops, 0);
  EXPECT_EQ(step.bytes, 4 * (2 * 8 + 2 + 2 * 8));
}

TEST(StepReads, PassThroughViewsAndCalls) {
  const Model model = model_of(R"(
      input %x: float32[n, 2]  input %count: int64[]
      %e = Exp(%x)  %flat = Reshape(%e) {shape = [2 * n]}
      %y = Loop(%count, bool[]{1}, %flat) {carried = 1, body = {
          input %i: int64[]  input %v: float32[k]
          %s = Sin(%v)  %c = Cos(%s)  %more = Less(%i, int64[]{9})
          return %more, %c
        }, types = [float32[2 * n]]}
      %z = Add(%y, %flat)
      return %z)",
                               {.device = "REFERENCE"});
  const std::string expected = "Exp(), Loop(0), Sin(), Cos(2), Less(), Add(0, 1)";
  EXPECT_EQ(edges_of(unwrap(model.explain())), expected);
  const NamedTensors inputs = {{"x", random_inputs(model)[0]},
                               {"count", unwrap(Tensor::from_values({}, Ints{2}))}};
  const std::vector<StepInfo> steps = unwrap(model.profile(inputs));
  EXPECT_EQ(edges_of(steps), expected);
  EXPECT_EQ(steps.at(2).bytes, 2 * 4 * (6 + 6));
}

}  // namespace
}  // namespace tenon::test
