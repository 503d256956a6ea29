// Weights leave host memory once a kernel or a device has them, and come back to the bit.
#include <atomic>
#include <cstring>
#include <limits>
#include <thread>

#include "core/devices/registry.h"
#include "core/graph/source.h"
#include "core/weight.h"
#include "tenon/plugin/registrar.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

std::atomic<int> prepares;
std::atomic<int> restores;

// A constant matrix, packed backwards.
class PackedMatMul {
 public:
  static void accept(const plugin::Call& call) {
    if (!call.input(1).is_constant()) plugin::decline("not constant");
  }

  explicit PackedMatMul(const plugin::Call& call) : packed_(call.input(1).size()) {
    const auto* const weights = static_cast<const float*>(call.input(1).constant());
    std::reverse_copy(weights, weights + packed_.size(), packed_.begin());
    ++prepares;
  }

  static uint64_t copied_inputs() { return 1 << 1; }
  static uint64_t restorable_inputs() { return 1 << 1; }
  void restore(int /*input*/, void* values) const {
    std::ranges::reverse_copy(packed_, static_cast<float*>(values));
    ++restores;
  }

  plugin::Launch bind(const plugin::Call& /*call*/) const {
    return {.run = [this](const plugin::Call& call) {
      const int64_t depth = call.input(0).dim(1);
      const int64_t columns = call.output().dim(1);
      for (int64_t i = 0; i < call.output().size(); ++i) {
        float& sum = call.output().data<float>()[i] = 0;
        for (int64_t k = 0; k < depth; ++k) {
          sum += call.input(0).data<float>()[i / columns * depth + k] *
                 packed_.rbegin()[k * columns + i % columns];
        }
      }
    }};
  }

 private:
  std::vector<float> packed_;
};

TenonCode add_packing_plugin(const TenonHost* host, TenonError* error) {
  return plugin::guard(error, [&] {
    plugin::Registrar registrar(host, {.name = "packing"});
    registrar.add_device_type({.name = "PACKING"});
    registrar.add_kernel<PackedMatMul>({.op = "MatMul", .dtype = TENON_DT_FLOAT});
  });
}

// A graph whose last inputs are constants.
class WithConstants final : public Source {
 public:
  WithConstants(const std::string& text, std::vector<Tensor> constants)
      : inner_(graph_source(graph_of(text))),
        signature_(inner_->signature()),
        constants_(std::move(constants)) {
    signature_.inputs.resize(signature_.inputs.size() - constants_.size());
  }

  const Signature& signature() const override { return signature_; }
  Values trace(Graph& graph, const Values& inputs) const override {
    Values all = inputs;
    for (const Tensor& constant : constants_) all.push_back(graph.add_constant(constant));
    return inner_->trace(graph, all);
  }

 private:
  std::shared_ptr<const Source> inner_;
  Signature signature_;
  std::vector<Tensor> constants_;
};

class Weights : public testing::Test {
 protected:
  void SetUp() override {
    check(Registry::global().add("packing", [] { return add_packing_plugin; }).status);
    prepares = restores = 0;
  }

  void add(const Ints& shape) { plain_.push_back(random_tensor(DType::float32, shape, random_)); }

  // As a loader does: it lends the bytes, which are then wiped.
  Model load(const std::string& text, const char* device = "PACKING", size_t misalignment = 0) {
    std::vector<std::vector<std::byte>> files;
    weights_.clear();
    for (const Tensor& tensor : plain_) {
      const auto bytes =
          std::span(files.emplace_back(tensor.byte_size() + misalignment)).subspan(misalignment);
      std::memcpy(bytes.data(), tensor.data(), bytes.size());
      weights_.push_back(bytes.size() < kMinWeightBytes
                             ? tensor
                             : lent_weight(tensor.dtype(), tensor.shape(), {bytes}));
    }
    host_memory_counter().reset_peak();
    before_ = host_memory_info().current;
    Model model =
        unwrap(Model::create(std::make_shared<WithConstants>(text, weights_),
                             {.device = device, .fallback = Fallback::kAllow, .optimize = false}));
    for (const Tensor& tensor : weights_) {
      if (Weight* const weight = weight_of(tensor)) weight->end_loan();
    }
    for (auto& file : files) std::ranges::fill(file, std::byte{0xff});
    text_ = text;
    return model;
  }

  int64_t held() const { return host_memory_info().current - before_; }
  int64_t peak() const { return host_memory_info().peak - before_; }
  int64_t size_of(int index) const { return static_cast<int64_t>(plain_[index].byte_size()); }

  void expect_right(const Model& model, const std::vector<Tensor>& inputs) const {
    const Model oracle = unwrap(Model::create(std::make_shared<WithConstants>(text_, plain_),
                                              {.device = "REFERENCE", .optimize = false}));
    EXPECT_TRUE(is_close(run(model, inputs), run(oracle, inputs), 1e-5));
  }

  void expect_same_bits() const {
    for (size_t i = 0; i < plain_.size(); ++i)
      EXPECT_EQ(std::memcmp(weights_[i].data(), plain_[i].data(), plain_[i].byte_size()), 0) << i;
  }

  std::mt19937 random_;
  std::vector<Tensor> plain_;
  std::vector<Tensor> weights_;
  std::string text_;
  int64_t before_ = 0;
};

constexpr const char* kLayers = R"(
    input %x: float32[n, 64]  input %a: float32[64, 128]  input %b: float32[128, 64]
    input %c: float32[64, 128]
    %p = MatMul(%x, %a)  %q = MatMul(%p, %b)  %y = MatMul(%q, %c)
    return %y)";

TEST_F(Weights, ThatAreAlignedArePackedWhereTheyLie) {
  for (const Ints& shape : {Ints{64, 128}, {128, 64}, {64, 128}}) add(shape);
  const Model model = load(kLayers);
  EXPECT_LT(peak(), size_of(0) / 8);
  expect_right(model, random_inputs(model));
  EXPECT_EQ(restores, 0);
  expect_same_bits();
  EXPECT_EQ(restores, 3);
}

TEST_F(Weights, ThatAreNotAlignedPassThroughOneBlock) {
  for (const Ints& shape : {Ints{64, 128}, {128, 64}, {64, 128}}) add(shape);
  const int64_t at_first = host_memory_info().allocations;
  load(kLayers);
  const int64_t after_aligned = host_memory_info().allocations;
  const Model model = load(kLayers, "PACKING", 1);
  EXPECT_EQ(host_memory_info().allocations - after_aligned, after_aligned - at_first + 1);
  EXPECT_LT(peak(), size_of(0) * 9 / 8);
  EXPECT_EQ(held(), 0);
  expect_right(model, random_inputs(model));
}

TEST_F(Weights, ComeBackThroughTransposesViewsAndConcats) {
  for (const Ints& shape : {Ints{16, 5, 64}, {64, 70}, {64, 2}, {64, 65}}) add(shape);
  const Model model = load(R"(
      input %x: float32[n, 64]  input %q: float32[16, 5, 64]  input %k: float32[64, 70]
      input %small: float32[64, 2]  input %v: float32[64, 65]
      %t = Transpose(%q) {perm = [2, 0, 1]}  %r = Reshape(%t) {shape = [64, 80]}
      %w = Concat(%r, %k, %small, %v) {axis = 1}  %y = MatMul(%x, %w)
      return %y)");
  EXPECT_EQ(held(), 0);
  expect_right(model, random_inputs(model));
  expect_same_bits();
}

constexpr const char* kScaled = R"(
    input %x: float32[n, 64]  input %w: float32[128, 64]  input %s: float32[128]
    %t = Transpose(%w) {perm = [1, 0]}  %scaled = Mul(%t, %s)  %y = MatMul(%x, %scaled)
    return %y)";

TEST_F(Weights, ComeBackThroughAScalingThatLosesSome) {
  using Limits = std::numeric_limits<float>;
  add({128, 64});
  add({128});
  const std::array specials = {0.0F,
                               -0.0F,
                               Limits::denorm_min(),
                               Limits::min(),
                               Limits::max(),
                               -Limits::infinity(),
                               Limits::quiet_NaN()};
  for (int row = 0; row < 16; ++row)
    std::ranges::copy(specials, &plain_[0].values<float>()[row * size_t{64}]);
  std::ranges::copy(specials, plain_[1].values<float>().begin());
  const Model model = load(kScaled);
  EXPECT_EQ(held(), 0);
  expect_same_bits();
  EXPECT_EQ(restores, 1);
}

TEST_F(Weights, ComeBackThroughAScalingOfRows) {
  add({67, 75});
  add({67, 1});
  const Model model = load(R"(
      input %x: float32[n, 67]  input %w: float32[67, 75]  input %s: float32[67, 1]
      %scaled = Mul(%s, %w)  %y = MatMul(%x, %scaled)  return %y)");
  EXPECT_EQ(held(), 0);
  expect_same_bits();
}

TEST_F(Weights, StayIfAScalingLosesMost) {
  add({128, 64});
  add({128});
  std::ranges::fill(plain_[1].values<float>(), 0.0F);
  const Model model = load(kScaled);
  EXPECT_EQ(held(), size_of(0));
  expect_same_bits();
}

TEST_F(Weights, StayIfThereIsNoWayBack) {
  add({64, 128});
  const Model model = load(R"(
      input %x: float32[n, 64]  input %w: float32[64, 128]
      %a = Abs(%w)  %y = MatMul(%x, %a)  return %y)");
  EXPECT_EQ(held(), size_of(0));
  expect_same_bits();
}

TEST_F(Weights, ThatAreTiedAreHeldOnceBesideThePackedCopy) {
  add({128, 64});
  const Model model = load(R"(
      input %ids: int64[n]  input %w: float32[128, 64]
      %rows = Gather(%w, %ids) {axis = 0}  %t = Transpose(%w) {perm = [1, 0]}
      %y = MatMul(%rows, %t)  return %y)");
  EXPECT_EQ(held(), size_of(0));
  expect_right(model, random_inputs(model));
  EXPECT_EQ(restores, 0);
}

TEST_F(Weights, AreNotRestoredForASpecialisationWithTheSameKernels) {
  add({64, 128});
  const Model model = load(R"(
      input %a: float32[n, 64]  input %b: float32[m, 64]  input %w: float32[64, 128]
      %sum = Add(%a, %b)  %y = MatMul(%sum, %w)  return %y)");
  std::vector<Tensor> inputs = random_inputs(model, 5);
  inputs[0] = random_inputs(model, 1)[0];
  expect_right(model, inputs);
  EXPECT_EQ(prepares, 1);
  EXPECT_EQ(restores, 0);
}

TEST_F(Weights, AreRestoredOnceForOtherUsersOnManyThreads) {
  add({64, 128});
  const Model packed =
      load("input %x: float32[n, 64] input %w: float32[64, 128] %y = MatMul(%x, %w) return %y");
  text_ = "input %x: float32[64, 128] input %w: float32[64, 128] %y = Add(%x, %w) return %y";
  const auto source = std::make_shared<WithConstants>(text_, weights_);
  {
    std::vector<std::optional<Model>> others(4);
    std::vector<std::jthread> threads;
    threads.reserve(others.size());
    for (std::optional<Model>& other : others) {
      threads.emplace_back([&] {
        other = unwrap(Model::create(source, {.device = "REFERENCE"}));
        expect_right(*other, random_inputs(*other));
        run(packed, random_inputs(packed));
      });
    }
  }
  EXPECT_EQ(restores, 1);
  packed.release_memory();
  EXPECT_EQ(held(), 0);
}

TEST_F(Weights, OutliveTheModelThatPackedThem) {
  add({128, 64});
  add({128});
  load(kScaled);
  expect_same_bits();
}

TEST_F(Weights, ComeBackFromADevicesMemory) {
  ASSERT_TRUE(load_plugin(TENON_TEST_PLUGINS "/libtenon_deferred.so").ok());
  add({64, 128});
  const Model model =
      load("input %x: float32[64, 128] input %w: float32[64, 128] %y = Add(%x, %w) return %y",
           "DEFERRED");
  EXPECT_EQ(held(), 0);
  expect_right(model, random_inputs(model));
  expect_same_bits();
}

TEST_F(Weights, ThatWereInMemoryAreFreed) {
  add({64, 128});
  weights_ = {unwrap(plain_[0].copy())};
  turn_into_weight(weights_[0]);
  before_ = host_memory_info().current;
  const Model model = unwrap(Model::create(
      std::make_shared<WithConstants>(
          "input %x: float32[n, 64] input %w: float32[64, 128] %y = MatMul(%x, %w) return %y",
          weights_),
      {.device = "PACKING"}));
  EXPECT_EQ(held(), -size_of(0));
  expect_same_bits();
}

}  // namespace
}  // namespace tenon::test
