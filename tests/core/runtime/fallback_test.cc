// Placement, the fallback policy, transfers and waits.
#include <thread>

#include "core/devices/registry.h"
#include "tenon/plugin/registrar.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

class Fallbacks : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(load_plugin(TENON_TEST_PLUGINS "/libtenon_deferred.so").ok());
    ASSERT_TRUE(load_plugin(TENON_TEST_PLUGINS "/libtenon_tiny.so").ok());
    config::set_log_callback(
        [this](LogLevel /*level*/, std::string_view message) { log.emplace_back(message); });
  }
  void TearDown() override { config::set_log_callback(nullptr); }

  std::vector<std::string> log;
};

constexpr const char* kMixed = R"(
    input %x: float32[n, 4]  input %w: float32[4, 4]
    %a = MatMul(%x, %w)
    %b = Softmax(%a) {axis = 1}
    %c = MatMul(%b, %w)
    %y = Add(%c, %a)
    return %y, %b)";

TEST_F(Fallbacks, TensorsCrossOnlyWhenTheyMust) {
  const Model model = model_of(kMixed, {.device = "DEFERRED", .const_inputs = {"w"}});
  EXPECT_EQ(ops_of(model), "upload MatMul download Softmax upload MatMul Add download");
  for (const int64_t size : {3, 0, 1, 70})
    EXPECT_TRUE(matches_reference(kMixed, model, random_inputs(model, size)));
}

TEST_F(Fallbacks, WarnOncePerModel) {
  const Model model =
      model_of("input %a: float32[n] input %b: float32[m] %y = Mul(%a, %b) return %y",
               {.device = "DEFERRED"});
  EXPECT_EQ(run_text(model, {"float32[1]{2}", "float32[2]{3, 4}"}), "float32[2]{6, 8}");
  EXPECT_EQ(log, std::vector<std::string>{
                     "DEFERRED:0 cannot run Mul (no kernel); the host runs these instead"});
}

TEST_F(Fallbacks, FollowThePolicy) {
  EXPECT_TRUE(
      is_error(try_model_of(kMixed, {.device = "DEFERRED", .fallback = Fallback::kError}).status(),
               StatusCode::kUnimplemented, "cannot run Softmax"));
  EXPECT_TRUE(try_model_of(kMixed, {.device = "DEFERRED", .fallback = Fallback::kAllow}).ok());
  EXPECT_TRUE(log.empty());
}

TEST_F(Fallbacks, FollowTheGlobalPolicyUnlessTheModelHasItsOwn) {
  config::set_fallback(Fallback::kError);
  EXPECT_FALSE(try_model_of(kMixed, {.device = "DEFERRED"}).ok());
  EXPECT_TRUE(try_model_of(kMixed, {.device = "DEFERRED", .fallback = Fallback::kAllow}).ok());
  config::set_fallback(Fallback::kWarn);
}

TEST_F(Fallbacks, DoNotIncludeConstantsOrShapeArithmetic) {
  const Model model = model_of(R"(
      input %x: float32[1]  input %other: float32[n]
      %size = Sizes() {values = [n], shape = [1]}  %real = Cast(%size) {to = float32}
      %root = Sqrt(float32[2]{4, 9})  %three = Gather(%root, int64[1]{1})
      %a = Add(%x, %real)  %y = Add(%a, %three)
      return %y)",
                               {.device = "DEFERRED", .fallback = Fallback::kError});
  EXPECT_EQ(run_text(model, {"float32[1]{100}", "float32[2]{0, 0}"}), "float32[1]{105}");
}

TEST_F(Fallbacks, DoNotIncludeTheCpusUseOfAReferenceKernel) {
  const Model model = model_of("input %x: complex64[n] %y = Imag(%x) return %y",
                               {.device = "CPU", .fallback = Fallback::kError});
  const StepInfo step = unwrap(model.explain()).at(0);
  EXPECT_EQ(step.device, "REFERENCE:0");
  EXPECT_EQ(step.refusal, "no kernel");
}

TEST_F(Fallbacks, ACompositeIsSplitOnlyIfTheDeviceGetsAPart) {
  const std::string text = "input %x: float32[n] %a = Sigmoid(%x) %y = Relu(%a) return %y";
  const Model model = model_of(text, {.device = "TINY", .jit_compile = false});
  EXPECT_EQ(ops_of(model), "Neg Exp Add Div Relu");
  EXPECT_EQ(unwrap(model.explain())[0].device, "TINY:0");
  EXPECT_TRUE(matches_reference(text, model, random_inputs(model)));
}

// A device that wants channels first, and whose MaxPool takes the last pixel of each channel.
void last_pixels(const plugin::Call& call) {
  const int64_t width = call.input(0).dim(2);
  for (int64_t i = 0; i < call.output().size(); ++i) {
    call.output().data<float>()[i] = call.input(0).data<float>()[(i + 1) * width - 1];
  }
}

TenonCode init_planar(const TenonHost* host, TenonError* error) {
  const auto describe = [](void*, int32_t index, TenonDeviceInfo* info, TenonError*) -> TenonCode {
    static constexpr TenonAttr kLayout{"layout", TENON_ATTR_STRING, 0, 14, "channels_first"};
    info->capabilities = &kLayout;
    info->num_capabilities = 1;
    return index == 0 ? TENON_OK : TENON_NOT_FOUND;
  };
  return plugin::guard(error, [&] {
    plugin::Registrar registrar(host, {.name = "planar"});
    registrar.add_device_type({.name = "PLANAR", .describe = describe});
    registrar.add_function<last_pixels>({.op = "MaxPool"});
  });
}

TEST_F(Fallbacks, ADeviceGetsImagesInTheLayoutThatItAdvertises) {
  ASSERT_TRUE(Registry::global().add("planar", [] { return init_planar; }).status.ok());
  const Model model = model_of(R"(
      input %x: float32[1, 3, 2]
      %y = MaxPool(%x) {window = [3], strides = [1], dilations = [1], low = [0], high = [0]}
      return %y)",
                               {.device = "PLANAR"});
  EXPECT_EQ(ops_of(model), "Transpose MaxPool");
  EXPECT_EQ(run_text(model, {"float32[1, 3, 2]{1, 2, 3, 4, 5, 6}"}), "float32[1, 1, 2]{5, 6}");
}

TEST_F(Fallbacks, AQueuedFaultIsAnErrorAndTheNextRunWorks) {
  const Model model = model_of("input %i: int64[n] %y = Gather(float32[2]{5, 6}, %i) return %y",
                               {.device = "DEFERRED"});
  EXPECT_TRUE(is_invalid([&] { run_text(model, {"int64[2]{0, 2}"}); },
                         "node 'y' (Gather) on DEFERRED:0: an index is out of range"));
  EXPECT_EQ(run_text(model, {"int64[2]{-1, 0}"}), "float32[2]{6, 5}");
}

TEST_F(Fallbacks, AnOpThatNoDeviceHasIsRefusedWithEachReason) {
  EXPECT_TRUE(is_error(try_model_of("input %x: variant[2] %y = Concat(%x, %x) {axis = 0} return %y",
                                    {.device = "TINY"})
                           .status(),
                       StatusCode::kUnimplemented,
                       "node 'y' (Concat) (TINY:0: no kernel, CPU:0: resources and variants can "
                       "only be passed on, reshaped and copied, REFERENCE:0"));
}

TEST_F(Fallbacks, ConcurrentRunsEachHaveAQueue) {
  const Model model = model_of(kMixed, {.device = "DEFERRED", .const_inputs = {"w"}});
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int seed = 0; seed < 4; ++seed) {
    threads.emplace_back([&, seed] {
      for (int size = 1; size < 20; ++size)
        EXPECT_TRUE(matches_reference(kMixed, model, random_inputs(model, size, seed)));
    });
  }
}

}  // namespace
}  // namespace tenon::test
