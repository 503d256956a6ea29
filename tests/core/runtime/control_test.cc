// If, Loop and sequences, as graph text and as a front end adds them.
#include "core/ops/control.h"

#include "core/graph/source.h"
#include "core/graph/text.h"
#include "core/ops/ops.h"
#include "tenon/cancellation.h"
#include "tenon/device.h"
#include "tenon/sequence.h"
#include "tests/support/models.h"

namespace tenon::test {
namespace {

constexpr const char* kIf = R"(
    input %c: bool[]  input %x: int32[n]
    %y = If(%c, %x) {
      then = { input %a: int32[k]  %twice = Concat(%a, %a) {axis = 0}  return %twice },
      else = { input %a: int32[k]  %minus = Neg(%a)  return %minus },
      types = [int32[m]]}
    %z = Add(%y, int32[]{1})
    return %z)";

// Doubles until the sum reaches the limit, and stacks the counter.
constexpr const char* kLoop = R"(
    input %count: int64[]  input %x: int32[n]  input %limit: int32[1]
    %y, %trips = Loop(%count, bool[]{1}, %x, %limit) {carried = 1, body = {
        input %i: int64[]  input %v: int32[n]  input %top: int32[1]
        %w = Add(%v, %v)
        %sum = Reduce(%w) {kind = "sum", axes = [0]}
        %below = Less(%sum, %top)
        %more = Reshape(%below) {shape = []}
        return %more, %w, %i
      }, types = [int32[n], int64[t]]}
    return %y, %trips)";

class Control : public testing::TestWithParam<const char*> {
 protected:
  static Model load(const std::string& text) { return model_of(text, {.device = GetParam()}); }
};

INSTANTIATE_TEST_SUITE_P(OnEachDevice, Control, testing::Values("CPU", "REFERENCE"));

TEST_P(Control, AnIfDefinesTheDimensionsOfItsResults) {
  const Model model = load(kIf);
  EXPECT_EQ(run_text(model, {"bool[]{1}", "int32[2]{1, 2}"}), "int32[4]{2, 3, 2, 3}");
  EXPECT_EQ(run_text(model, {"bool[]{0}", "int32[2]{1, 2}"}), "int32[2]{0, -1}");
  EXPECT_EQ(ops_of(model), "If Concat Neg Add");
}

TEST_P(Control, ALoopEndsByItsCountOrItsCondition) {
  const Model model = load(kLoop);
  const auto after = [&](const char* count) {
    return run_text(model, {count, "int32[2]{1, 2}", "int32[1]{20}"});
  };
  EXPECT_EQ(after("int64[]{2}"), "int32[2]{4, 8}, int64[2]{0, 1}");
  EXPECT_EQ(after("int64[]{9}"), "int32[2]{8, 16}, int64[3]{0, 1, 2}");
  EXPECT_EQ(after("int64[]{0}"), "int32[2]{1, 2}, int64[0]{}");
}

TEST(ControlText, ParsesBackToItself) {
  for (const char* text : {kIf, kLoop}) {
    const std::string printed = to_text(*graph_of(text));
    EXPECT_EQ(to_text(*parse_graph(printed)), printed);
  }
}

TEST(ControlText, AResultOfAnotherTypeIsAnError) {
  std::string text = kIf;
  text.replace(text.find("int32[m]"), 8, "int32[n]");
  const Model model = model_of(text);
  EXPECT_EQ(run_text(model, {"bool[]{0}", "int32[1]{1}"}), "int32[1]{0}");
  EXPECT_TRUE(is_invalid(
      [&] {
        run_text(model, {"bool[]{1}", "int32[1]{1}"});
      },
      "result 0 is int32[2], not int32[n]"));
}

TEST(ControlText, ASubgraphSeesOnlyItsArguments) {
  EXPECT_TRUE(is_invalid(
      [] {
        graph_of(R"(input %c: bool[]
                    %y = If(%c) {then = {return %c}, else = {return %c}, types = [bool[]]}
                    return %y)");
      },
      "%c"));
}

TEST(Loop, CanBeCancelled) {
  const Model model = model_of(kLoop);
  int asked = 0;
  const CancellationScope scope([&] { return ++asked > 1000; });
  const NamedTensors endless = {{"count", tensor_of("int64[]{9223372036854775807}")},
                                {"x", tensor_of("int32[1]{0}")},
                                {"limit", tensor_of("int32[1]{1}")}};
  EXPECT_EQ(model.run(endless).status().code(), StatusCode::kCancelled);
}

// Counts its traces, and those of its loop's body. y = x + the sum of the rows of `rows`.
class RowSums final : public Source {
 public:
  RowSums() {
    signature_.inputs = {{"x", DType::int32, std::vector<Extent>{{2}}},
                         {"rows", DType::int32, std::vector<Extent>{{-1}, {2}}}};
    signature_.outputs = {{"y"}};
  }

  const Signature& signature() const override { return signature_; }
  int traces() const { return traces_; }

  Values trace(Graph& graph, const Values& inputs) const override {
    ++traces_;
    const auto body = [this](Graph& inner, const Values& in) -> Values {
      ++traces_;
      return {bool_value(inner, true), in[1] + gather(in[2], in[0], 0)};
    };
    return add_loop(graph,
                    {.count = dim_value(graph, inputs[1].dim(0)),
                     .carried = {inputs[0]},
                     .captured = {inputs[1]},
                     .body = body},
                    "sums");
  }

 private:
  Signature signature_;
  mutable int traces_ = 0;
};

TEST(Loop, IsTracedOnlyAtLoad) {
  const auto source = std::make_shared<RowSums>();
  const Model model = unwrap(Model::create(source, {}));
  const int at_load = source->traces();
  EXPECT_EQ(run_text(model, {"int32[2]{0, 1}", "int32[2, 2]{1, 2, 3, 4}"}), "int32[2]{4, 7}");
  EXPECT_EQ(run_text(model, {"int32[2]{0, 1}", "int32[1, 2]{5, 6}"}), "int32[2]{5, 7}");
  EXPECT_EQ(run_text(model, {"int32[2]{0, 1}", "int32[0, 2]{}"}), "int32[2]{0, 1}");
  EXPECT_EQ(source->traces(), at_load);
}

// If(c) multiplies x, or its negation, by one matrix.
class SharedWeights final : public Source {
 public:
  explicit SharedWeights(Tensor weights) : weights_(std::move(weights)) {
    signature_.inputs = {{"c", DType::bool_, std::vector<Extent>()},
                         {"x", DType::float32, std::vector<Extent>{{-1}, {weights_.shape()[0]}}}};
    signature_.outputs = {{"y"}};
  }

  const Signature& signature() const override { return signature_; }

  Values trace(Graph& graph, const Values& inputs) const override {
    return add_if(
        inputs[0], [](Graph& /*inner*/, const Values& in) { return Values{emit("MatMul", in)}; },
        [](Graph& /*inner*/, const Values& in) {
          return Values{emit("MatMul", {-in[0], in[1]})};
        },
        {inputs[1], graph.add_constant(weights_)}, 1, "product");
  }

 private:
  Tensor weights_;
  Signature signature_;
};

TEST(If, KeepsOneCopyOfTheWeightsOfBothBranches) {
  ASSERT_TRUE(load_plugin(TENON_TEST_PLUGINS "/libtenon_deferred.so").ok());
  const auto in_use = [] { return unwrap(config::get_memory_info("DEFERRED")).current; };
  std::mt19937 random(0);
  const Tensor weights = random_tensor(DType::float32, {512, 512}, random);
  const int64_t before = in_use();
  const Model model = unwrap(Model::create(std::make_shared<SharedWeights>(weights),
                                           {.device = "DEFERRED", .fallback = Fallback::kAllow}));
  EXPECT_EQ((in_use() - before) / static_cast<int64_t>(weights.byte_size()), 1);
}

TEST(Sequences, GoInAndOutOfAModel) {
  const Model model = model_of(R"(
      input %s: variant[]  input %x: int32[n]
      %longer = SequenceAppend(%s, %x)
      %all = SequenceConcat(%longer) {types = [int32[m]]}
      return %longer, %all)");
  const Tensor given = unwrap(make_sequence({tensor_of("int32[2]{1, 2}")}));
  for (const int last : {3, 4}) {
    const NamedTensors outputs =
        unwrap(model.run({{"s", given}, {"x", tensor_of(cat("int32[1]{", last, "}"))}}));
    EXPECT_EQ(text_of(outputs.at("output_1")), cat("int32[3]{1, 2, ", last, "}"));
    EXPECT_EQ(unwrap(sequence_elements(outputs.at("output_0"))).size(), 2);
    EXPECT_EQ(unwrap(sequence_elements(given)).size(), 1);
  }
}

TEST(Sequences, HoldPlainTensorsOfOneType) {
  const Tensor one = tensor_of("int32[]{1}");
  const auto invalid = StatusCode::kInvalidArgument;
  EXPECT_FALSE(is_sequence(one));
  EXPECT_TRUE(is_error(sequence_elements(one).status(), invalid, "expected a sequence"));
  EXPECT_TRUE(
      is_error(make_sequence({one, tensor_of("bool[]{1}")}).status(), invalid, "cannot hold"));
  EXPECT_TRUE(is_error(make_sequence({unwrap(make_sequence({}))}).status(), invalid, "plain"));
  EXPECT_FALSE(make_sequence({Tensor()}).ok());
}

}  // namespace
}  // namespace tenon::test
