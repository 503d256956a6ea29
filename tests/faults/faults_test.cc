// Fails each allocation and each call into a plugin of a small load and run, in turn.
#include <cstdio>
#include <functional>
#include <optional>

#include "core/graph/text.h"
#include "tenon/load.h"
#include "tests/faults/allocations.h"
#include "tests/faults/flaky_device.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

constexpr const char* kLayer = R"(
    input %x: float32[n, 2]  input %rows: int64[1]
    %w = Constant() {value = float32[2, 2]{1, 2, 3, 4}}
    %product = MatMul(%x, %w)  %sum = Add(%product, %x)  %less = Neg(%sum)
    %y = Gather(%less, %rows) {axis = 0}
    return %y)";

struct Fault {
  std::function<void(int64_t)> arm;
  std::function<bool()> has_struck;
};

const Fault kOneAllocation = {[](int64_t count) { fail_allocation_after(count, false); },
                              allocation_has_failed};
const Fault kAllAllocations = {[](int64_t count) { fail_allocation_after(count, true); },
                               allocation_has_failed};
const Fault kPluginCall = {fail_plugin_call_after, plugin_call_has_failed};

struct Subject {
  // It may allocate nothing but through Tenon's API, which must not throw.
  std::function<StatusOr<Model>(ModelOptions)> load;
  std::vector<Tensor> inputs;
  Tensor expected;
};

auto loader_of(std::string_view graph) {
  return [text = cat(kGraphTextMagic, " ", kGraphTextVersion, graph)](ModelOptions options) {
    return load(std::as_bytes(std::span(text)), std::move(options));
  };
}

// The second row of -(x w + x).
Subject layer() {
  return {loader_of(kLayer),
          {tensor_of("float32[2, 2]{1, 0, 1, 1}"), tensor_of("int64[1]{1}")},
          tensor_of("float32[1, 2]{-5, -7}")};
}

Subject file(const std::string& path) {
  Subject subject{[path](ModelOptions options) { return load(path, std::move(options)); }};
  const Model model = unwrap(subject.load({.device = "REFERENCE", .optimize = false}));
  subject.inputs = random_inputs(model, 2);
  subject.expected = run(model, subject.inputs);
  return subject;
}

// False once the fault comes too late to strike. A fault may also be overcome, by fallback say.
bool strike(const Subject& subject, const ModelOptions& options, const Fault& fault,
            int64_t count) {
  ModelOptions copy = options;
  fault.arm(count);
  StatusOr<Model> model = subject.load(std::move(copy));
  std::optional<StatusOr<std::vector<Tensor>>> outputs;
  if (model.ok()) outputs.emplace(model->run_in_order(subject.inputs));
  const bool has_struck = fault.has_struck();
  if (outputs && outputs->ok()) {
    EXPECT_TRUE(is_close((*outputs)->at(0), subject.expected, 1e-5));
  } else {
    EXPECT_TRUE(has_struck) << (outputs ? outputs->status() : model.status());
  }
  // A failed load leaves nothing to run again. The loads that follow show what it did to the
  // process.
  if (model.ok()) {
    EXPECT_TRUE(is_close(run(*model, subject.inputs), subject.expected, 1e-5));
  }
  return has_struck;
}

// With a `step` above 1, TENON_LONG_TESTS still tries every one.
void sweep(const Subject& subject, const std::string& device, const Fault& fault, int step = 1) {
  if (std::getenv("TENON_LONG_TESTS") != nullptr) step = 1;
  add_flaky_device();
  const ModelOptions options = {.device = device, .fallback = Fallback::kAllow, .threads = 1};
  const auto settle = [&] { strike(subject, options, fault, INT64_MAX / 2); };
  settle();  // which makes what the process keeps
  int64_t count = 0;
  for (bool has_struck = true; has_struck && !testing::Test::HasFailure(); count += step) {
    const int64_t blocks = live_allocations();
    const int64_t bytes = host_memory_info().current;
    has_struck = strike(subject, options, fault, count);
    // A failure may drop what a device keeps between runs, or come to a path with a table of its
    // own.
    if (live_allocations() != blocks) {
      settle();
      const int64_t settled = live_allocations();
      strike(subject, options, fault, count);
      settle();
      EXPECT_EQ(live_allocations(), settled) << "blocks leak";
    }
    EXPECT_EQ(host_memory_info().current, bytes) << "tensors leak";
    if (testing::Test::HasFailure()) ADD_FAILURE() << "when the fault comes after " << count;
  }
  EXPECT_GT(count, 20);
  std::printf("%s: %ld places\n", device.c_str(), count);
}

class Allocations : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(On, Allocations, testing::Values("REFERENCE", "CPU", "DEFERRED"),
                         [](const auto& given) { return given.param; });

TEST_P(Allocations, EachMayFail) { sweep(layer(), GetParam(), kOneAllocation); }

TEST_P(Allocations, AllMayFailFromAnyOneOn) { sweep(layer(), GetParam(), kAllAllocations); }

// Constants of this size take their memory from a pool.
TEST(Folding, EachAllocationForALargeConstantMayFail) {
  constexpr const char* kTable = R"(
      input %rows: int64[1]
      %all = Iota() {size = [4096]}  %negated = Neg(%all)
      %y = Gather(%negated, %rows) {axis = 0}
      return %y)";
  sweep({loader_of(kTable), {tensor_of("int64[1]{7}")}, tensor_of("int64[1]{-7}")}, "REFERENCE",
        kOneAllocation);
}

TEST(Importers, EachAllocationOfAnOnnxModelMayFail) {
  sweep(file(TENON_SOURCE "/samples/digits/digits.onnx"), "CPU", kOneAllocation, 23);
}

TEST(Importers, EachAllocationOfASavedModelMayFail) {
  sweep(file(TENON_SOURCE "/tests/frontends/tensorflow_models/plain"), "CPU", kOneAllocation);
}

TEST(PluginCalls, EachMayFail) { sweep(layer(), "DEFERRED", kPluginCall); }

}  // namespace
}  // namespace tenon::test
