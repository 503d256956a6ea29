// Tensors that stay on the GPU between calls.
#include <random>
#include <set>

#include "tenon/device.h"
#include "tenon/function.h"
#include "tenon/ops.h"
#include "tenon/variable.h"
#include "tests/plugins/cuda/fixture.h"

namespace tenon::test {
namespace {

constexpr auto kOnDevice = Model::Outputs::kOnDevice;

class CudaResidence : public Cuda {
 protected:
  static Tensor on_gpu(const std::string& text, const char* device = "CUDA:0") {
    return unwrap(tensor_of(text).to_device(device));
  }

  // Of three floats; the fault word is one.
  int transfers() const { return count("upload 12") + count("download 12"); }

  const DeviceScope scope = unwrap(device("CUDA:0"));
};

TEST_F(CudaResidence, OpsAndFunctionsPassTheirResultsOn) {
  const Tensor x = on_gpu("float32[3]{1, 2, 3}");
  const Function twice([](std::span<const Tensor> in) -> StatusOr<std::vector<Tensor>> {
    return std::vector{unwrap(add(in[0], in[0]))};
  });
  clear_log();
  const Tensor y = unwrap(negative(reshape(unwrap(twice.run({{unwrap(square(x))}}))[0], {1, 3})));
  EXPECT_EQ(y.device(), "CUDA:0");
  EXPECT_EQ(transfers() + count("copy"), 0);
  EXPECT_EQ(to_string(y), "float32[1, 3]{{-2, -8, -18}}");
  EXPECT_EQ(to_string(x), "float32[3]{1, 2, 3}");
  EXPECT_EQ(y.device(), "CUDA:0") << "printing moves nothing";
}

TEST_F(CudaResidence, OutputsThatAreInputsOrRepeatsStayToo) {
  const Model model = model_of("input %x: float32[3] %y = Neg(%x) return %x, %y, %y, %x");
  const Tensor x = on_gpu("float32[3]{1, 2, 3}");
  clear_log();
  const std::vector<Tensor> outputs = unwrap(model.run_in_order({{x}}, {}, kOnDevice));
  EXPECT_EQ(transfers(), 0);
  std::set<uint64_t> storages = {x.storage_id()};
  for (const Tensor& output : outputs) storages.insert(output.storage_id());
  EXPECT_EQ(storages.size(), 5);
  EXPECT_EQ(to_string(outputs[2]), "float32[3]{-1, -2, -3}");
  EXPECT_EQ(to_string(outputs[3]), "float32[3]{1, 2, 3}");
}

TEST_F(CudaResidence, AskingForTheAddressMovesATensorToTheHost) {
  const Tensor x = on_gpu("float32[3]{1, 2, 3}");
  const Tensor copy = unwrap(x.to_host());
  EXPECT_EQ(x.device(), "CUDA:0");
  x.values<float>()[0] = 9;
  EXPECT_EQ(x.device(), "");
  EXPECT_EQ(unwrap(config::get_memory_info("CUDA:0")).current, 0);
  EXPECT_EQ(to_string(unwrap(add(x, copy))), "float32[3]{10, 4, 6}");
}

TEST_F(CudaResidence, AnyDeviceTakesThemAndCopiesStayWhereTheyAre) {
  const Tensor x = on_gpu("float32[3]{1, 2, 3}", "CUDA:1");
  EXPECT_EQ(unwrap(x.copy()).device(), "CUDA:1");
  for (const auto& [name, memory] : {std::pair("CUDA:0", "CUDA:0"), {"CPU", ""}}) {
    const DeviceScope other = unwrap(device(name));
    const Tensor y = unwrap(negative(x));
    EXPECT_EQ(y.device(), memory);
    EXPECT_EQ(to_string(y), "float32[3]{-1, -2, -3}");
    EXPECT_EQ(unwrap(x.to_device(name)).device(), memory);
  }
  EXPECT_EQ(x.device(), "CUDA:1");
  EXPECT_EQ(on_gpu(R"(string[1]{"a"})").device(), "");
  EXPECT_EQ(on_gpu("float32[0]{}").device(), "");
}

TEST_F(CudaResidence, AVariableLivesOnTheDeviceOfItsScope) {
  const Variable total = unwrap(Variable::create(tensor_of("float32[3]{1, 2, 3}")));
  clear_log();
  check(total.assign_add(total));
  EXPECT_EQ(transfers(), 0);
  EXPECT_EQ(to_string(total.read_value()), "float32[3]{2, 4, 6}");
  const DeviceScope other = unwrap(device("CPU"));
  check(total.assign(tensor_of("float32[3]{0, 0, 1}")));
  EXPECT_EQ(total.read_value().device(), "CUDA:0");
}

TEST_F(CudaResidence, AGuaranteedInputIsUsedWhereItIs) {
  ModelOptions options = strictly_on("CUDA");
  options.const_inputs = {"w"};
  const Model model = model_of(R"(input %x: float32[2, 1] input %w: float32[1, 3]
                                  %p = MatMul(%x, %w) %minus = Neg(%w) %y = Mul(%p, %minus) return %y)",
                               options);
  const Tensor w = on_gpu("float32[1, 3]{1, 2, 3}");
  clear_log();
  for (int i = 0; i < 3; ++i)
    EXPECT_EQ(text_of(run(model, {tensor_of("float32[2, 1]{1, 2}"), w})),
              "float32[2, 3]{-1, -4, -9, -2, -8, -18}");
  EXPECT_EQ(count("upload 12"), 1) << "what the host has made of it";
  EXPECT_EQ(w.device(), "CUDA:0");
}

TEST_F(CudaResidence, ARunWritesIntoATargetThereEvenIfItIsAnInput) {
  const Model model = model_of(R"(input %x: float32[3]
      %y = Slice(%x) {starts = [2], sizes = [3], steps = [-1]} return %y)",
                               strictly_on("CUDA"));
  const Tensor x = on_gpu("float32[3]{1, 2, 3}");
  const Tensor y = on_gpu("float32[3]{0, 0, 0}");
  clear_log();
  unwrap(model.run_in_order({{x}}, {{y}}));
  EXPECT_EQ(count("copy"), 0);
  unwrap(model.run_in_order({{x}}, {{x}}));
  EXPECT_EQ(transfers(), 0);
  EXPECT_EQ(to_string(x), "float32[3]{3, 2, 1}");
  EXPECT_EQ(to_string(y), "float32[3]{3, 2, 1}");
}

// Outputs that are inputs, are repeated, come from the host, or are read there; an input that both
// sides read; a size that is read halfway; and kernels that can be recorded or overwrite an
// operand.
constexpr const char* kTangle = R"(
    input %x: float32[n, n]  input %w: float32[n, n]  input %k: int64[1]
    %early = Neg(%x)  %a = MatMul(%early, %w)  %b = Tanh(%a)  %c = MatMul(%b, %b)  %d = Add(%c, %w)
    %sums = Scan(%x) {kind = "sum", axis = 0}  %more = Scan(%d) {kind = "sum", axis = 1}  %e = Mul(%sums, %more)
    %count = Abs(%k)  ReadSizes(%count) {symbols = [$m]}
    %part = Slice(%a) {starts = [0, 0], sizes = [$m, n], steps = [1, 1]}
    return %early, %x, %d, %sums, %e, %e, %part)";

TEST_F(CudaResidence, EveryMixOfPlacesGivesTheSameResults) {
  const Model model =
      model_of(kTangle, {.device = "CUDA", .fallback = Fallback::kAllow, .tf32 = false});
  const Model reference = model_of(kTangle, {.device = "REFERENCE", .optimize = false});
  std::mt19937 random(0);
  for (int round = 0; round < 150; ++round) {
    const std::mt19937 start(random());
    // The places repeat while the values change, so that recordings are replayed.
    for (int repeat = 0; repeat < 3; ++repeat) {
      std::mt19937 places = start;
      const auto somewhere = [&](const Tensor& tensor) {
        return unwrap(
            tensor.to_device(std::array{"CPU", "CUDA:0", "CUDA:0", "CUDA:1"}[places() % 4]));
      };
      std::vector<Tensor> inputs = random_inputs(model, 2 + round % 3, 3 * round + repeat);
      inputs[2] = tensor_of(cat("int64[1]{", round / 3 % 3, "}"));
      const std::vector<Tensor> expected = unwrap(reference.run_in_order(inputs));
      std::vector<Tensor> placed;
      std::ranges::transform(inputs, std::back_inserter(placed), somewhere);
      std::vector<Tensor> targets(expected.size());
      for (size_t i = 0; i < targets.size(); ++i) {
        if (places() % 3 == 0)
          targets[i] = somewhere(random_tensor(DType::float32, expected[i].shape(), random));
      }
      const auto where = places() % 2 == 0 ? kOnDevice : Model::Outputs::kOnHost;
      const std::vector<Tensor> actual = unwrap(model.run_in_order(placed, targets, where));
      for (size_t i = 0; i < actual.size(); ++i) {
        ASSERT_TRUE(is_close(unwrap(actual[i].to_host()), expected[i], 1e-5)) << round << " " << i;
        if (targets[i]) {
          EXPECT_EQ(actual[i].storage_id(), targets[i].storage_id());
        }
        if (!targets[i] && where != kOnDevice) {
          EXPECT_EQ(actual[i].device(), "");
        }
      }
      for (size_t i = 0; i < inputs.size(); ++i)
        ASSERT_EQ(to_string(placed[i]), to_string(inputs[i]));
    }
  }
  EXPECT_GT(count("replay"), 100);
}

TEST_F(CudaResidence, IdleArenasMakeWayForATensor) {
  const Tensor large = unwrap(Tensor::allocate(DType::int8, {kMemory * 3 / 4}));
  const Model model = model_of("input %x: int8[n] %y = Neg(%x) return %y");
  run(model, {large});
  EXPECT_GE(unwrap(config::get_memory_info("CUDA:0")).current, large.size());
  EXPECT_EQ(unwrap(large.to_device("CUDA:0")).device(), "CUDA:0");
  EXPECT_EQ(run_text(model, {"int8[1]{1}"}), "int8[1]{-1}");
}

TEST_F(CudaResidence, RunningOutOfMemoryLeavesEarlierResultsWhole) {
  const Tensor x = on_gpu("float32[3]{1, 2, 3}");
  EXPECT_TRUE(is_error(broadcast_to(x, {kMemory / 8, 3}).status(), errors::RESOURCE_EXHAUSTED,
                       "out of memory"));
  EXPECT_EQ(to_string(unwrap(negative(x))), "float32[3]{-1, -2, -3}");
}

}  // namespace
}  // namespace tenon::test
