// Seeded random functions, compiled for the CPU, against the same ops one by one on REFERENCE.
#include <optional>

#include "tenon/function.h"
#include "tenon/ops.h"
#include "tests/support/instruction_sets.h"
#include "tests/support/models.h"
#include "tests/support/random_functions.h"

namespace tenon::test {
namespace {

using RandomGraphs = WithInstructionSet;
TENON_FOR_EACH_INSTRUCTION_SET(RandomGraphs);

TEST_P(RandomGraphs, MatchTheReferenceExactly) {
  const char* const many = std::getenv("TENON_RANDOM_GRAPHS");
  const int count = many != nullptr ? std::stoi(many) : 400;
  int fusions = 0;
  for (int seed = 0; seed < count; ++seed) {
    const std::vector<Tensor> arguments = Generator(seed).arguments();
    const auto body = [seed](std::span<const Tensor> symbols) {
      return Generator(seed).body(symbols);
    };
    const auto expected = [&] {
      const DeviceScope scope = unwrap(device("REFERENCE"));
      return Function(body, false).run(arguments);
    }();
    const DeviceScope scope = unwrap(device("CPU"));
    const Function compiled(body, compiles() ? std::nullopt : std::optional(false));
    const auto actual = compiled.run(arguments);
    ASSERT_EQ(actual.status().code(), expected.status().code())
        << "seed " << seed << ": " << actual.status() << " for " << expected.status();
    if (!expected.ok()) continue;
    for (size_t i = 0; i < expected->size(); ++i) {
      ASSERT_TRUE(is_close(actual->at(i), expected->at(i))) << "seed " << seed << ", output " << i;
    }
    for (const StepInfo& step : unwrap(compiled.profile(arguments)))
      fusions += step.op == "Fusion" ? 1 : 0;
  }
  EXPECT_TRUE(compiles() ? fusions > count / 2 : fusions == 0) << fusions;
}

// More operands than there are registers for their addresses, and more live values than registers.
TEST_P(RandomGraphs, ManyOperandsAndManyLiveValues) {
  for (const DType dtype : {float32, int64, bfloat16}) {
    std::mt19937 random(1);
    std::vector<Tensor> arguments;
    arguments.reserve(36);
    for (int i = 0; i < 36; ++i)
      arguments.push_back(random_tensor(dtype, {3, i % 3 == 0 ? 1 : 77}, random));
    const auto body = [](std::span<const Tensor> x) {
      std::vector<Result> parts;
      Result total = x[1];
      for (const Tensor& term : x) total = parts.emplace_back(total + term);
      for (const Result& part : parts) total = part - total;
      return std::vector{unwrap(total)};
    };
    const DeviceScope scope = unwrap(device("CPU"));
    const Function compiled(body, compiles());
    EXPECT_TRUE(is_close(unwrap(compiled.run(arguments))[0], body(arguments)[0]));
    EXPECT_EQ(unwrap(compiled.profile(arguments)).size() == 1, compiles());
  }
}

}  // namespace
}  // namespace tenon::test
