// The prologue, and inputs that are guaranteed to be constant.
#include "tests/support/models.h"

namespace tenon::test {
namespace {

constexpr const char* kLayer = R"(
    input %x: float32[n, 2]  input %w: float32[2, m]
    %squared = Mul(%w, %w)
    %y = MatMul(%x, %squared)
    return %y)";

TEST(Prologue, TakesConstantWorkOutOfTheRun) {
  const Model model = model_of(kLayer, {.const_inputs = {"w"}});
  const NamedTensors inputs = {{"x", tensor_of("float32[1, 2]{1, 10}")},
                               {"w", tensor_of("float32[2, 1]{2, 3}")}};
  EXPECT_EQ(text_of(unwrap(model.run(inputs)).at("output_0")), "float32[1, 1]{94}");
  EXPECT_EQ(ops_of(unwrap(model.profile(inputs))), "MatMul");
  EXPECT_EQ(ops_of(unwrap(model_of(kLayer).profile(inputs))), "Mul MatMul");
}

TEST(Prologue, RunsAgainForAnotherTensorEvenAtTheSameAddress) {
  const Model model = model_of(kLayer, {.const_inputs = {"w"}});
  const Tensor x = tensor_of("float32[1, 2]{1, 10}");
  std::array<float, 2> memory{};
  for (const float weight : {1.0F, 2.0F}) {
    memory.fill(weight);
    const Tensor w = unwrap(Tensor::borrow(DType::float32, {2, 1}, memory.data()));
    EXPECT_EQ(run(model, {x, w}).values<float>()[0], 11 * weight * weight);
  }
}

TEST(Prologue, RunsAgainForAnotherViewOfOneStorage) {
  const Model model = model_of("input %w: int32[a, b] %y = Transpose(%w) {perm = [1, 0]} return %y",
                               {.const_inputs = {"w"}});
  const Tensor w = tensor_of("int32[2, 3]{1, 2, 3, 4, 5, 6}");
  EXPECT_EQ(text_of(run(model, {w})), "int32[3, 2]{1, 4, 2, 5, 3, 6}");
  EXPECT_EQ(text_of(run(model, {unwrap(w.reshaped({3, 2}))})), "int32[2, 3]{1, 3, 5, 2, 4, 6}");
}

TEST(Prologue, KeepsNeitherIntermediateResultsNorWeightsThatAKernelPacked) {
  const Model model = model_of(
      "input %x: float32[n, 256] input %w: float32[256, 256] %a = Neg(%w) %b = Abs(%a) %y = "
      "MatMul(%x, %b) return %y",
      {.device = "CPU", .const_inputs = {"w"}});
  const std::vector<Tensor> inputs = random_inputs(model, 1);
  const int64_t before = host_memory_info().current;
  run(model, inputs);
  EXPECT_LT(host_memory_info().current - before, static_cast<int64_t>(inputs[1].byte_size()) / 2);
}

TEST(Prologue, IsSharedBySpecialisations) {
  const Model model = model_of(R"(
      input %a: float32[n, 1]  input %b: float32[m, 1]  input %w: float32[100000]
      %table = Exp(%w)  %sum = Add(%a, %b)  %y = Mul(%sum, %table)
      return %y)",
                               {.const_inputs = {"w"}});
  std::vector<Tensor> inputs = random_inputs(model, 2);
  run(model, inputs);
  const int64_t before = host_memory_info().current;
  inputs[0] = tensor_of("float32[1, 1]{1}");
  EXPECT_EQ(run(model, inputs).shape(), (Ints{2, 100000}));
  EXPECT_LT(host_memory_info().current - before, static_cast<int64_t>(inputs[2].byte_size()) / 2);
}

TEST(Prologue, NeedsNoStackForALongChain) {
  std::string text = "input %v0: float32[2] ";
  for (int i = 0; i < 20000; ++i) text += cat("%v", i + 1, " = Add(%v", i, ", float32[]{1}) ");
  const Model model = model_of(text + "return %v20000", {.const_inputs = {"v0"}});
  EXPECT_EQ(run_text(model, {"float32[2]{0, 5}"}), "float32[2]{20000, 20005}");
}

}  // namespace
}  // namespace tenon::test
