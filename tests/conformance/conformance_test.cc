// The catalogue of cases, and the rule by which results are compared.
#include <gtest/gtest.h>

#include <cfloat>
#include <set>

#include "core/error.h"
#include "core/graph/text.h"
#include "core/ops/op_def.h"
#include "frontends/conformance/forms.h"

namespace tenon::conformance {
namespace {

// The form's graph at the first type that it takes, or null.
std::unique_ptr<Graph> parse_form(const Form& form) {
  for (const DType dtype : case_dtypes()) {
    auto graph = catching([&] { return parse_graph(graph_text(form, dtype)); });
    if (graph.ok()) return *std::move(graph);
  }
  return nullptr;
}

TEST(Forms, EveryOpOfTheCoreHasABasicFormWithEmptyAndLargeSizes) {
  const std::vector<Form> forms = op_forms(true);
  for (const OpDef& op : all_ops()) {
    if (op.has(kBuiltIn)) continue;
    bool is_basic = false;
    std::set<int64_t> sizes;
    for (const Form& form : forms) {
      if (form.op != op.name) continue;
      is_basic = is_basic || form.is_basic;
      for (const Ints& row : form.sizes) sizes.insert(row.begin(), row.end());
    }
    EXPECT_TRUE(is_basic) << op.name << " needs a form in frontends/conformance";
    EXPECT_TRUE(sizes.contains(0) && sizes.contains(1) && sizes.contains(kLarge)) << op.name;
  }
}

TEST(Forms, EveryAttributeTakesTwoValues) {
  std::map<std::string, std::set<std::string>> values;
  for (const bool channels_last : {true, false}) {
    for (const Form& form : op_forms(channels_last)) {
      const std::unique_ptr<Graph> graph = parse_form(form);
      ASSERT_TRUE(graph) << graph_text(form, float32);
      for (const auto& [name, value] : graph->outputs()[0].node().attrs) {
        // A shape has symbols, which vary from run to run.
        if (!std::holds_alternative<Shape>(value))
          values[cat(form.op, ".", name)].insert(identity_key(value));
      }
    }
  }
  for (const auto& [attribute, seen] : values) EXPECT_GE(seen.size(), 2) << attribute;
}

TEST(Forms, GraphsParseInBothLayouts) {
  for (const bool channels_last : {true, false}) {
    for (const Form& form : graph_forms(channels_last))
      EXPECT_NO_THROW(parse_graph(graph_text(form, float32))) << form.name;
  }
}

bool agree(float actual, float expected, std::string_view precision, Computation computation) {
  const auto tensor = [](float value) { return unwrap(Tensor::from_values<float>({}, {value})); };
  return !find_mismatch(tensor(actual), tensor(expected),
                        tolerance_for(float32, precision, computation));
}

TEST(Comparison, ToleranceFollowsThePrecision) {
  // 1,024 products of 1 + 2^-12 and 1. TF32 drops the 2^-12.
  const Computation product{Accuracy::kSum, 1024};
  EXPECT_FALSE(agree(1024, 1024.25, "float32", product));
  EXPECT_TRUE(agree(1024, 1024.25, "tf32", product));
  EXPECT_FALSE(agree(1016, 1024.25, "tf32", product));
  EXPECT_FALSE(agree(1016, 1024.25, "float16", product));
  EXPECT_TRUE(agree(1016, 1024.25, "bfloat16", product));
  EXPECT_FALSE(agree(900, 1024.25, "bfloat16", product));
  EXPECT_FALSE(agree(1024, 1024.25, "a name of its own", product));
}

TEST(Comparison, ExactMeansToTheLastPlace) {
  EXPECT_FALSE(agree(1 + FLT_EPSILON, 1, "float32", {}));
  EXPECT_TRUE(agree(1 + FLT_EPSILON, 1, "float32", {Accuracy::kRelative}));
  EXPECT_TRUE(agree(-0.0F, 0, "float32", {}));
  EXPECT_TRUE(agree(0, FLT_MIN / 2, "float32", {}));
}

TEST(Comparison, NanAndInfinityMustBeWhereTheyAreExpected) {
  const Computation loose{Accuracy::kFormula, 1e6};
  EXPECT_TRUE(agree(-NAN, NAN, "float32", {}));
  EXPECT_FALSE(agree(0, NAN, "bfloat16", loose));
  EXPECT_FALSE(agree(NAN, 0, "bfloat16", loose));
  EXPECT_FALSE(agree(FLT_MAX, INFINITY, "float32", loose));
  EXPECT_FALSE(agree(INFINITY, FLT_MAX, "float32", {}));
  EXPECT_FALSE(agree(INFINITY, 90000, "bfloat16", {}));
  EXPECT_TRUE(agree(INFINITY, 90000, "float16", {}));
}

TEST(Comparison, IntegersAreComparedInFull) {
  const int64_t large = int64_t{1} << 60;
  const Tensor expected = unwrap(Tensor::from_values<int64_t>({2, 2}, {0, 1, large, 3}));
  const Tensor actual = unwrap(Tensor::from_values<int64_t>({2, 2}, {0, 1, large + 1, 4}));
  EXPECT_EQ(find_mismatch(actual, expected, tolerance_for(int64, "bfloat16", {Accuracy::kSum})),
            cat("2 of 4 elements differ; at [1, 0] expected ", large, ", got ", large + 1));
}

}  // namespace
}  // namespace tenon::conformance
