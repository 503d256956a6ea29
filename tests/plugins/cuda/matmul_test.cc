// MatMul and FusedMatMul through cuBLASLt.
#include <algorithm>
#include <utility>

#include "tests/plugins/cuda/fixture.h"

namespace tenon::test {
namespace {

using CudaMatMul = Cuda;

// The reference rounds after each of up to three ops, and the device once: four half-steps.
const std::pair<std::string, double> kTypes[] = {
    {"float32", 1e-5}, {"float64", 1e-13}, {"float16", 0x1p-9}, {"bfloat16", 0x1p-6}};

// The shapes are those after the transposes.
std::string product_text(const std::string& type, Ints a, Ints b, bool transpose_a = false,
                         bool transpose_b = false) {
  if (transpose_a) std::iter_swap(a.end() - 1, a.end() - 2);
  if (transpose_b) std::iter_swap(b.end() - 1, b.end() - 2);
  return cat("input %a: ", type, "[", join(a), "] input %b: ", type, "[", join(b), "]",
             " %y = MatMul(%a, %b) {transpose_a = ", transpose_a ? "true" : "false",
             ", transpose_b = ", transpose_b ? "true" : "false", "} return %y");
}

StepInfo product_step(const Model& model, const std::vector<Tensor>& inputs) {
  NamedTensors named;
  for (size_t i = 0; i < inputs.size(); ++i) named[model.inputs()[i].name] = inputs[i];
  for (const StepInfo& step : unwrap(model.profile(named))) {
    if (step.op.ends_with("MatMul")) return step;
  }
  return {};
}

TEST_F(CudaMatMul, MatchesTheReferenceInEveryFormAndType) {
  const std::pair<Ints, Ints> shapes[] = {
      {{1, 1}, {1, 1}},
      {{1, 17}, {17, 3}},
      {{5, 17}, {17, 1}},
      {{5, 1}, {1, 3}},
      {{4, 5, 17}, {17, 3}},
      {{5, 17}, {4, 17, 3}},
      {{2, 4, 5, 7}, {2, 4, 7, 3}},
      {{2, 1, 5, 17}, {4, 17, 3}},
      {{2, 4, 5, 7}, {2, 1, 7, 3}},
      {{2, 1, 3, 1, 5, 7}, {4, 1, 2, 7, 3}},
      // Later calls find one operand less aligned than the other.
      {{4, 1, 8, 8}, {2, 8, 3}},
      {{2, 1, 3, 8}, {4, 8, 8}},
  };
  for (const auto& [type, tolerance] : kTypes) {
    for (const auto& [a, b] : shapes) {
      for (const int transposes : {0, 1, 2, 3}) {
        const std::string text = product_text(type, a, b, transposes % 2 == 1, transposes >= 2);
        const Model model = model_of(text, strictly_on("CUDA"));
        EXPECT_EQ(ops_of(model), "upload upload MatMul download");
        EXPECT_TRUE(matches_reference(text, model, random_inputs(model), tolerance));
      }
    }
  }
}

TEST_F(CudaMatMul, TakesFewCalls) {
  const auto calls = [](const Ints& a, const Ints& b) {
    const Model model = model_of(product_text("float32", a, b), strictly_on("CUDA"));
    return product_step(model, random_inputs(model)).algorithm;
  };
  EXPECT_EQ(calls({2, 4, 5, 7}, {7, 3}), "40x7x3");
  EXPECT_EQ(calls({2, 4, 5, 7}, {2, 4, 7, 3}), "8 x 5x7x3");
  EXPECT_EQ(calls({2, 4, 5, 7}, {2, 1, 7, 3}), "2 x 20x7x3");
  EXPECT_EQ(calls({6, 1, 5, 7}, {2, 7, 3}), "2 calls of 6 x 5x7x3");
  EXPECT_EQ(count("product on 0"), 5);
}

TEST_F(CudaMatMul, GoesMatrixByMatrixIfTheLibraryRefusesTheBatch) {
  setenv("TENON_STAND_IN_MAX_BATCH", "1", 1);
  const std::string text = product_text("float32", {2, 1, 5, 7}, {3, 7, 3});
  const Model model = model_of(text, strictly_on("CUDA"));
  EXPECT_TRUE(matches_reference(text, model, random_inputs(model)));
  EXPECT_EQ(count("product on 0"), 6);
}

TEST_F(CudaMatMul, IsAnErrorIfTheLibraryHasNoAlgorithm) {
  setenv("TENON_STAND_IN_MAX_BATCH", "0", 1);
  const Status status = catching([] {
    const Model model = model_of(product_text("float32", {5, 7}, {7, 3}), strictly_on("CUDA"));
    run(model, random_inputs(model));
  });
  EXPECT_TRUE(is_error(status, StatusCode::kUnimplemented, "no algorithm for 5x7x3"));
}

TEST_F(CudaMatMul, AppliesBiasResidualAndRelu) {
  for (const auto& [type, tolerance] : kTypes) {
    for (const char* b_shape : {"[17, 3]", "[4, 17, 3]", "[2, 1, 17, 3]"}) {
      for (const char* addends : {"_, _", "%bias, _", "_, %residual", "%bias, %residual"}) {
        for (const char* activation : {"", "Relu"}) {
          const std::string text = cat(
              "input %a: ", type, "[2, 4, n, 17] input %b: ", type, b_shape, " input %bias: ", type,
              "[3] input %residual: ", type, "[2, 4, n, 3] %y = FusedMatMul(%a, %b, ", addends,
              ") {activation = \"", activation, "\"} return %y");
          const Model model = model_of(text, strictly_on("CUDA"));
          EXPECT_TRUE(ops_of(model).ends_with("upload FusedMatMul download")) << text;
          EXPECT_TRUE(matches_reference(text, model, random_inputs(model, 5), tolerance));
          EXPECT_TRUE(matches_reference(text, model, random_inputs(model, 1), tolerance));
        }
      }
    }
  }
}

TEST_F(CudaMatMul, AppliesAnEpilogueItselfIfTheLibraryWillNot) {
  setenv("TENON_STAND_IN_NO_EPILOGUE", "1", 1);
  for (const auto& [type, tolerance] :
       {std::pair("float64", 1e-14), {"float32", 1e-6}, {"float16", 2e-3}}) {
    for (const char* rest :
         {R"(%c, %r) {activation = "Relu"})", "%c, _)", R"(_, _) {activation = "Relu"})"}) {
      const std::string text =
          cat("input %a: ", type, "[2, 50, 4] input %b: ", type, "[2, 4, 7] input %c: ", type,
              "[7] input %r: ", type, "[2, 50, 7] %y = FusedMatMul(%a, %b, ", rest, " return %y");
      const Model model = model_of(text, strictly_on("CUDA"));
      EXPECT_TRUE(matches_reference(text, model, random_inputs(model), tolerance)) << text;
    }
  }
  EXPECT_EQ(count("kernel"), 9);
}

TEST_F(CudaMatMul, KeepsAReluInHalfPrecisionFromTheLibrary) {
  const std::string text =
      "input %a: float16[n, 8] input %b: float16[8, 3] %c = MatMul(%a, %b) %y = Relu(%c) return %y";
  const Model model = model_of(text, strictly_on("CUDA"));
  EXPECT_EQ(ops_of(model), "upload upload FusedMatMul download");
  EXPECT_TRUE(matches_reference(text, model, random_inputs(model), 1e-3));
  EXPECT_EQ(count("kernel"), 1);
}

TEST_F(CudaMatMul, LeavesOtherActivationsToAKernelOfTheirOwn) {
  for (const char* activation : {"Gelu", "Tanh", "Sigmoid"}) {
    const std::string text = cat("input %a: float32[5, 4] input %b: float32[4, 3] ",
                                 "%p = MatMul(%a, %b) %y = ", activation, "(%p) return %y");
    const Model model = model_of(text, strictly_on("CUDA"));
    EXPECT_EQ(ops_of(model), cat("upload upload MatMul ", activation, " download"));
    EXPECT_TRUE(matches_reference(text, model, random_inputs(model)));
  }
}

TEST_F(CudaMatMul, DeclinesWhatTheLibraryCannotMultiply) {
  const auto refusal = [](const std::string& type, const std::string& device, int64_t depth = 2) {
    return try_model_of(product_text(type, {2, depth}, {depth, 2}), strictly_on(device)).status();
  };
  constexpr StatusCode kCode = StatusCode::kUnimplemented;
  EXPECT_TRUE(is_error(refusal("int32", "CUDA:0"), kCode, "no kernel for DT_INT32"));
  EXPECT_TRUE(is_error(refusal("float32", "CUDA:0", int64_t{1} << 31), kCode, "2^31 rows"));
}

TEST_F(CudaMatMul, WidensBFloat16OnAGpuThatLacksIt) {
  const std::string text = product_text("bfloat16", {2, 3}, {3, 2});
  const Model model = model_of(text, strictly_on("CUDA:1"));
  EXPECT_TRUE(ops_of(model).ends_with("Cast MatMul Cast download"));
  EXPECT_TRUE(matches_reference(text, model, random_inputs(model), 1e-2));
}

TEST_F(CudaMatMul, GivesZerosForNoDepthAndNothingForNoRows) {
  const Model model =
      model_of("input %a: float32[m, k] input %b: float32[k, 2] %y = MatMul(%a, %b) return %y",
               {.device = "CUDA", .fallback = Fallback::kAllow});
  EXPECT_EQ(run_text(model, {"float32[1, 0]{}", "float32[0, 2]{}"}), "float32[1, 2]{0, 0}");
  EXPECT_EQ(run_text(model, {"float32[0, 1]{}", "float32[1, 2]{1, 2}"}), "float32[0, 2]{}");
}

// Rows of 1 + 2^-12 times ones. In any order, each sum is 1024.25 in float32 and 1024 in TF32.
class CudaTf32 : public Cuda {
 protected:
  static Model model_on(const std::string& device) {
    return model_of(
        "input %a: float32[n, 1024] input %b: float32[1024, 2] %y = MatMul(%a, %b) return %y",
        {.device = device});
  }

  // The first sum, and the precision that is reported for it.
  static std::pair<float, std::string> outcome(const Model& model, int64_t rows = 2) {
    const std::vector<Tensor> inputs = {
        unwrap(Tensor::from_values({rows, 1024}, std::vector<float>(rows * 1024, 1 + 0x1p-12F))),
        unwrap(Tensor::from_values({1024, 2}, std::vector<float>(2048, 1)))};
    return {run(model, inputs).values<float>()[0], product_step(model, inputs).precision};
  }

  const std::pair<float, std::string> rounded{1024, "tf32"};
  const std::pair<float, std::string> exact{1024.25, "float32"};
};

TEST_F(CudaTf32, AChangeReachesAModelThatHasRun) {
  const Model model = model_on("CUDA:0");
  EXPECT_EQ(outcome(model), rounded);
  config::enable_tensor_float_32_execution(false);
  EXPECT_EQ(outcome(model), exact);
  config::enable_tensor_float_32_execution(true);
  EXPECT_EQ(outcome(model), rounded);
}

TEST_F(CudaTf32, NeedsComputeCapability8) { EXPECT_EQ(outcome(model_on("CUDA:1")), exact); }

TEST_F(CudaTf32, IsNotReportedWhenTheLibraryPassesItUp) {
  EXPECT_EQ(outcome(model_on("CUDA:0"), 1), exact);
}

TEST_F(CudaTf32, LeavesOtherTypesAlone) {
  for (const char* type : {"float64", "float16"}) {
    const Model model = model_of(product_text(type, {4, 4}, {4, 4}), {.device = "CUDA"});
    EXPECT_EQ(product_step(model, random_inputs(model)).precision, type);
  }
}

}  // namespace
}  // namespace tenon::test
