// Attention and convolution, at what `tenon check` does not reach.
#include <limits>

#include "tests/plugins/cuda/fixture.h"

namespace tenon::test {
namespace {

using CudaLayers = Cuda;

std::string attention(const std::string& q, const std::string& k, const std::string& v,
                      const std::string& mask = "", const std::string& attrs = "scale = 0.1") {
  return cat("input %q: ", q, " input %k: ", k, " input %v: ", v,
             mask.empty() ? "" : " input %m: ", mask, " %y = Attention(%q, %k, %v",
             mask.empty() ? "" : ", %m", ") {", attrs, "} return %y");
}

TEST_F(CudaLayers, AttentionIsOneKernelForHeadsOfAnySize) {
  const std::string text = attention("float32[2, 17, n]", "float32[2, 65, n]", "float32[2, 65, n]");
  const Model model = model_of(text, strictly_on("CUDA"));
  EXPECT_EQ(ops_of(model), "upload upload upload Attention download");
  for (const int64_t size : {1, 33, 64, 65, 128, 129, 300})
    EXPECT_TRUE(matches_reference(text, model, random_inputs(model, size))) << size;
}

TEST_F(CudaLayers, AttentionOverSeveralBatchAxes) {
  const auto check_form = [](const std::string& shape, const std::string& mask, bool is_fused) {
    const std::string text =
        attention(shape, shape, shape, mask,
                  "q_heads_first = false, k_heads_first = false, v_heads_first = false");
    const Model model = model_of(text, strictly_on("CUDA"));
    EXPECT_EQ(ops_of(model).find("Attention") != std::string::npos, is_fused) << text;
    EXPECT_TRUE(matches_reference(text, model, random_inputs(model))) << text;
  };
  check_form("float32[2, 3, 5, 4, 8]", "", true);
  check_form("float32[2, 1, 5, 4, 8]", "", true);
  check_form("float32[2, 3, 5, 4, 8]", "float32[3, 1, 1, 5]", false);
  check_form("float64[2, 5, 4, 8]", "", false);
}

TEST_F(CudaLayers, AttentionWithWholeTilesOfKeysMasked) {
  const std::string text =
      attention("float32[1, 3, 4]", "float32[1, 100, 4]", "float32[1, 100, 4]", "float32[3, 100]");
  const Model model = model_of(text, strictly_on("CUDA"));
  const std::vector<Tensor> inputs = random_inputs(model);
  const std::span<float> mask = inputs[3].values<float>();
  // The first query's first keys, the second's last, and all of the third's, which gives NaN.
  std::fill_n(&mask[0], 70, -std::numeric_limits<float>::infinity());
  std::fill_n(&mask[110], 190, -std::numeric_limits<float>::infinity());
  EXPECT_TRUE(matches_reference(text, model, inputs));
}

std::string convolution(const std::string& weights, const std::string& attrs) {
  return cat("input %x: float32[n, 7, 6, 4] input %w: float32", weights, " input %b: float32[8] ",
             "%c = Conv(%x, %w) {dilations = [1, 1], ", attrs,
             "} %a = Add(%c, %b) %y = Relu(%a) return %y");
}

TEST_F(CudaLayers, AConvolutionIsAProductWithItsEpilogue) {
  const std::string same = "strides = [1, 1], low = [1, 1], high = [1, 1]";
  const std::string bare = "low = [0, 0], high = [0, 0], strides = ";
  ModelOptions options = strictly_on("CUDA");
  options.const_inputs = {"w", "b"};
  for (const auto& [text, steps] :
       {std::pair(convolution("[8, 4, 1, 1]", bare + "[1, 1]"), "FusedMatMul"),
        {convolution("[8, 4, 1, 1]", bare + "[2, 2]"), "Slice FusedMatMul"},
        {convolution("[8, 4, 3, 3]", same), "Pad Gather FusedMatMul"},
        {convolution("[8, 1, 3, 3]", same + ", groups = 4"), ""}}) {
    const Model model = model_of(text, options);
    if (*steps != '\0') {
      EXPECT_EQ(ops_of(model), cat("upload ", steps, " download"));
    } else {
      EXPECT_EQ(ops_of(model).find("MatMul"), std::string::npos) << "depthwise";
    }
    EXPECT_TRUE(matches_reference(text, model, random_inputs(model)));
    EXPECT_TRUE(matches_reference(text, model_of(text, {.device = "CPU"}), random_inputs(model)));
  }
}

TEST_F(CudaLayers, AConvolutionFollowsTheTf32Setting) {
  const Model model =
      model_of(convolution("[8, 4, 3, 3]", "strides = [1, 1], low = [0, 0], high = [0, 0]"),
               {.device = "CUDA"});
  const std::vector<Tensor> inputs = random_inputs(model);
  std::ranges::fill(inputs[0].values<float>(), 1 + 0x1p-12F);
  std::ranges::fill(inputs[1].values<float>(), 1);
  std::ranges::fill(inputs[2].values<float>(), 0);
  EXPECT_EQ(run(model, inputs).values<float>()[0], 36);
  config::enable_tensor_float_32_execution(false);
  EXPECT_EQ(run(model, inputs).values<float>()[0], 36 * (1 + 0x1p-12F));
}

}  // namespace
}  // namespace tenon::test
