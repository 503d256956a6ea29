// What kernels see of a decoder: a cache with gaps, and a new length on each run.
#include <numeric>
#include <random>

#include "core/devices/registry.h"
#include "tenon/plugin/registrar.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

struct Seen {
  int binds = 0;
  const void* address = nullptr;
  int64_t row_stride = 0;
};

// Copies a matrix with any strides, which is what Abs and Floor do to positive whole numbers.
struct Copier {
  static plugin::Launch bind(const plugin::Call& call) {
    Seen& seen = by_op[call.node().op];
    ++seen.binds;
    return {[&seen, stride = call.input(0).strides()[0]](const plugin::Call& step) {
      const plugin::Operand x = step.input(0);
      seen.address = x.data<float>();
      seen.row_stride = stride;
      for (int64_t row = 0; row < x.dim(0); ++row) {
        std::copy_n(x.data<float>() + row * stride, x.dim(1),
                    step.output().data<float>() + row * x.dim(1));
      }
    }};
  }

  static inline std::map<std::string, Seen> by_op;
};

class Growth : public testing::Test {
 protected:
  void SetUp() override {
    const PluginEntry entry = [](const TenonHost* host, TenonError* error) {
      return plugin::guard(error, [&] {
        plugin::Registrar registrar(host, {.name = "gaps"});
        registrar.add_device_type({.name = "GAPS"});
        registrar.add_kernel<Copier>({.op = "Abs", .strided_inputs = 1});
        registrar.add_kernel<Copier>({.op = "Floor"});
      });
    };
    check(Registry::global().add("gaps", [&] { return entry; }).status);
    Copier::by_op.clear();
  }

  static Model load(const std::string& nodes) {
    return model_of(
        "input %past: float32[2, p] input %x: float32[2, n]"
        "%present = Concat(%past, %x) {axis = 1}" +
            nodes,
        {.device = "GAPS", .fallback = Fallback::kAllow, .grow_caches = true});
  }

  static Tensor columns(int64_t count, float first = 1) {
    std::vector<float> values(2 * count);
    std::iota(values.begin(), values.end(), first);
    return unwrap(Tensor::from_values({2, count}, values));
  }
};

TEST_F(Growth, OnlyAKernelThatAsksForThemSeesTheGaps) {
  const Model model = load("%a = Abs(%present) %b = Floor(%present) return %present, %a, %b");
  EXPECT_EQ(ops_of(model), "Concat Abs copy Floor");
  const Tensor past = run(model, {columns(2), columns(1, 5)});
  const auto outputs = unwrap(model.run_in_order(std::vector{past, columns(2, 7)}));
  for (const Tensor& output : outputs)
    EXPECT_EQ(to_string(output), "float32[2, 5]{{1, 2, 5, 7, 8}, {3, 4, 6, 9, 10}}");
  EXPECT_EQ(Copier::by_op["Abs"].address, outputs[0].data());
  EXPECT_EQ(Copier::by_op["Abs"].row_stride, 8);
  EXPECT_EQ(Copier::by_op["Floor"].row_stride, 5);
}

TEST_F(Growth, KernelsOfOneShapeDoNotShareABindingIfOnlyOneHasGaps) {
  const Model model =
      load("%a = Abs(%present) %dense = Floor(%a) %b = Abs(%dense) return %present, %b");
  const auto outputs = unwrap(model.run_in_order(std::vector{columns(2), columns(1, 5)}));
  EXPECT_EQ(to_string(outputs[1]), "float32[2, 3]{{1, 2, 5}, {3, 4, 6}}");
}

TEST_F(Growth, AReshapeOfACacheHasNoRoom) {
  const Model model = model_of(
      "input %past: float32[p, k] input %x: float32[n, k] %y = Concat(%past, %x) {axis = 0} return "
      "%y",
      {.grow_caches = true});
  const Tensor past = run(model, {columns(2), unwrap(columns(1, 5).reshaped({1, 2}))});
  const Tensor other = unwrap(past.reshaped({2, 3}));
  EXPECT_EQ(other.data(), past.data());
  EXPECT_EQ(to_string(run(model, {other, columns(3, 7)})),
            "float32[4, 3]{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}, {10, 11, 12}}");
  EXPECT_EQ(to_string(past), "float32[3, 2]{{1, 2}, {3, 4}, {5, 6}}");
}

TEST_F(Growth, ANewLengthBindsOnlyTheKernelsThatSeeIt) {
  const Model model = load("%a = Abs(%present) %b = Floor(%x) return %present, %a, %b");
  Tensor past = columns(2);
  for (int i = 0; i < 10; ++i) past = run(model, {past, columns(2)});
  EXPECT_EQ(Copier::by_op["Abs"].binds, 10);
  EXPECT_EQ(Copier::by_op["Floor"].binds, 1);
  const auto outputs = unwrap(model.run_in_order(std::vector{past, columns(3)}));
  EXPECT_EQ(to_string(outputs[2]), to_string(columns(3)));
  EXPECT_EQ(Copier::by_op["Floor"].binds, 2);
}

// Sizes creep past the slack of their buffers, and jump both ways, each at its own pace.
TEST(Rebinding, AnyOrderOfShapesGivesWhatTheReferenceGives) {
  const std::string text = R"(
      input %x: float32[n, 8] input %z: float32[m, 8]
      %a = Tanh(%x)  %b = Exp(%z)  %s = MatMul(%a, %b) {transpose_b = true}
      %w = Softmax(%s) {axis = 1}  %front = Slice(%b) {starts = [0, 0], sizes = [min(m, n), 8], steps = [1, 1]}
      %c = Neg(%front)  %d = MatMul(%w, %z)  %e = Concat(%c, %d, %a) {axis = 0}  %y = Abs(%e)
      return %y)";
  for (const bool jit : {false, true}) {
    const Model model =
        model_of(text, {.device = "CPU", .jit_compile = jit ? std::nullopt : std::optional(false)});
    std::mt19937 random(0);
    std::array<int64_t, 2> sizes = {5, 5};
    for (int i = 0; i < 150; ++i) {
      int64_t& size = sizes[random() % 2];
      size = static_cast<int64_t>(i % 10 == 9 ? random() % 200 : size + random() % 4);
      const std::vector inputs = {random_inputs(model, sizes[0])[0],
                                  random_inputs(model, sizes[1])[1]};
      ASSERT_TRUE(matches_reference(text, model, inputs, 1e-4)) << sizes[0] << " " << sizes[1];
    }
  }
}

}  // namespace
}  // namespace tenon::test
