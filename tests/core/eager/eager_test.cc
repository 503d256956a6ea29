// What the C++ API has that Python's does not. The ops themselves are tested from Python.
#include <thread>

#include "tenon/cancellation.h"
#include "tenon/function.h"
#include "tenon/ops.h"
#include "tenon/variable.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

std::string shown(const StatusOr<Tensor>& result) {
  return result.ok() ? to_string(*result) : result.status().ToString();
}

TEST(Eager, BareNumbersTakeTheTypeOfTheOtherOperand) {
  const Tensor x = tensor_of("float64[2]{1, -3}");
  EXPECT_EQ(shown(-(2 * x + 0.5) / 2), "float64[2]{-1.25, 2.75}");
  EXPECT_EQ(shown(tensor_of("int8[2]{7, -7}") % 3), "int8[2]{1, 2}");
  EXPECT_EQ(shown(add(1, 2.5)), "float32[]{3.5}");
  EXPECT_EQ(shown(constant(UINT64_MAX)), "uint64[]{18446744073709551615}");
  EXPECT_EQ(shown(constant(std::complex(1.0, 2.0), complex64)), "complex64[]{1+2j}");
  EXPECT_EQ(shown(cast(0.1, float64)), "float64[]{0.1}");
  EXPECT_TRUE(
      is_error(constant(UINT64_MAX, int64).status(), errors::INVALID_ARGUMENT, "cannot hold"));
  EXPECT_TRUE(is_error(constant(8, int4).status(), errors::INVALID_ARGUMENT, "int4 cannot hold 8"));
}

TEST(Eager, TheFirstFailureComesOutOfAnExpression) {
  const StatusOr<Tensor> bad = ones({2}) + ones({3});
  for (const StatusOr<Tensor>& result :
       {reduce_sum(tanh(bad) * 2), concat({ones({1}), bad}, 0), zeros(bad), zeros_like(bad),
        ones_like(bad), squeeze(bad), imag(bad), range(0, bad), cast(bad, int32),
        constant(bad, int32)}) {
    EXPECT_TRUE(
        is_error(result.status(), errors::INVALID_ARGUMENT, "cannot broadcast [2] with [3]"));
  }
}

TEST(Eager, AnEmptyTensorObjectIsAnError) {
  const Tensor none;
  for (const StatusOr<Tensor>& result :
       {none + 1, ones({1}) + none, reshape(none, {1}), zeros(none), cast(none, int32), none.copy(),
        guarantee_const(none), transpose(none), reduce_sum(none), range(0, none), zeros_like(none),
        function([](const Tensor& x) { return x; })(none), function([] { return Tensor(); })()}) {
    EXPECT_EQ(result.status().code(), errors::INVALID_ARGUMENT);
  }
  EXPECT_FALSE(Variable::create(none).ok());
  EXPECT_FALSE(Variable::create(1.0)->assign(none).ok());
}

TEST(Eager, AWarmOpAllocatesOnlyItsResultWhateverItsShape) {
  const Tensor x = unwrap(ones({3, 5}));
  const Tensor y = unwrap(ones({7, 2}));
  ASSERT_TRUE((x + x).ok());
  const int64_t before = host_memory_info().allocations;
  ASSERT_TRUE((y + y).ok());
  EXPECT_EQ(host_memory_info().allocations, before + 1);
}

TEST(Eager, GuaranteeConstReturnsItsInput) {
  const Tensor strings = unwrap(Tensor::from_values<std::string>({2}, {"a", "b"}));
  for (const Tensor& tensor : {tensor_of("int32[2, 3]{1, 2, 3, 4, 5, 6}"), strings}) {
    const Tensor same = unwrap(guarantee_const(tensor, "promise"));
    EXPECT_EQ(same.data(), tensor.data());
    EXPECT_EQ(to_string(same), to_string(tensor));
  }
  const Variable variable = unwrap(Variable::create(10.0));
  EXPECT_EQ(shown(guarantee_const(variable)), "float32[]{10}");
  EXPECT_TRUE(is_error(guarantee_const(variable.handle()).status(), errors::INVALID_ARGUMENT,
                       "cannot be a resource variable"));
}

TEST(Functions, AreCalledAsTheirBodiesAre) {
  const Variable calls = unwrap(Variable::create(0));
  const auto both =
      function([&](const Tensor& a, const Tensor& b) -> StatusOr<std::vector<Tensor>> {
        if (Status status = calls.assign_add(1); !status.ok()) return status;
        return std::vector{unwrap(a + b), a};
      });
  for (const int64_t size : {1, 2}) {
    const std::vector<Tensor> results = unwrap(both(ones({size}), 2.0));
    EXPECT_TRUE(is_close(results.at(0), unwrap(fill({size}, 3.0))));
    EXPECT_TRUE(is_close(results.at(1), unwrap(ones({size}))));
  }
  EXPECT_EQ(both.tracing_count(), 1);
  EXPECT_EQ(shown(calls.read_value()), "int32[]{2}");
  EXPECT_TRUE(is_error(both.run({}).status(), errors::INVALID_ARGUMENT, "number of arguments"));
}

TEST(Functions, AreTracedAgainForADimensionThatTheyRead) {
  const auto scaled = function([](const Tensor& x) { return x * x.dim(-1); });
  EXPECT_EQ(shown(scaled(ones({1, 2}))), "float32[1, 2]{{2, 2}}");
  EXPECT_EQ(shown(scaled(ones({2, 2}))), "float32[2, 2]{{2, 2}, {2, 2}}");
  EXPECT_EQ(scaled.tracing_count(), 1);
  EXPECT_EQ(shown(scaled(ones({1, 1}))), "float32[1, 1]{{1}}");
  EXPECT_EQ(scaled.tracing_count(), 2);
}

TEST(Functions, GuaranteedWeightsMayBeSwappedByOtherThreads) {
  const auto layer =
      function([](const Tensor& x, const Tensor& w) { return matmul(x, guarantee_const(w) * 2); });
  std::vector<std::jthread> threads;
  for (const float weight : {1.0F, 2.0F, 3.0F}) {
    threads.emplace_back([&, weight] {
      const Tensor w = unwrap(fill({4, 4}, weight));
      for (int i = 0; i < 50; ++i)
        EXPECT_EQ(unwrap(layer(ones({1, 4}), w)).values<float>()[0], 8 * weight);
    });
  }
}

TEST(DeviceScopes, EndWithTheirObject) {
  const std::string outside = unwrap(find_device("auto")).name;
  {
    const DeviceScope scope = unwrap(device("/device:REFERENCE:0"));
    EXPECT_FALSE(device("NOTHING").ok());
    EXPECT_EQ(unwrap(find_device("auto")).name, "REFERENCE:0");
    std::jthread([&] { EXPECT_EQ(unwrap(find_device("auto")).name, outside); }).join();
  }
  EXPECT_EQ(unwrap(find_device("auto")).name, outside);
}

TEST(Cancellation, StopsARunBetweenSteps) {
  const Model model =
      model_of("input %x: float32[2, 2] %a = MatMul(%x, %x) %b = MatMul(%a, %x) return %b");
  const std::vector<Tensor> inputs = random_inputs(model);
  {
    const CancellationScope scope([] { return true; });
    EXPECT_EQ(model.run_in_order(inputs).status().code(), errors::CANCELLED);
  }
  EXPECT_TRUE(model.run_in_order(inputs).ok());
}

TEST(Targets, OfAPlanWithSeveralSegmentsAreCheckedBeforeAnyIsWritten) {
  const Model model = model_of(R"(
      input %x: int64[1]
      %early = Add(%x, %x)
      ReadSizes(%early) {symbols = [$n]}
      %late = Iota() {size = [$n]}
      return %early, %late)");
  const std::vector inputs = {tensor_of("int64[1]{1}")};
  std::vector targets = {tensor_of("int64[1]{9}"), tensor_of("int64[3]{9, 9, 9}")};
  EXPECT_TRUE(is_error(model.run_in_order(inputs, targets).status(), errors::INVALID_ARGUMENT,
                       "is int64[2]"));
  EXPECT_EQ(text_of(targets[0]), "int64[1]{9}");
  targets[1] = tensor_of("int64[2]{9, 9}");
  ASSERT_TRUE(model.run_in_order(inputs, targets).ok());
  EXPECT_EQ(join(targets, text_of), "int64[1]{2}, int64[2]{0, 1}");
}

}  // namespace
}  // namespace tenon::test
