#include "tests/support/models.h"

#include "absl/strings/str_join.h"
#include "core/graph/analysis.h"
#include "core/graph/source.h"
#include "core/graph/text.h"

namespace tenon::test {

StatusOr<Model> try_model_of(const std::string& text, const ModelOptions& options) {
  return Model::create(graph_source(graph_of(text)), options);
}

Model model_of(const std::string& text, const ModelOptions& options) {
  return unwrap(try_model_of(text, options));
}

Tensor run(const Model& model, const std::vector<Tensor>& inputs) {
  return unwrap(model.run_in_order(inputs)).at(0);
}

std::string run_text(const Model& model, const std::vector<std::string>& inputs) {
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size());
  for (const std::string& input : inputs) tensors.push_back(tensor_of(input));
  return join(unwrap(model.run_in_order(tensors)), text_of);
}

std::vector<Tensor> random_inputs(const Model& model, int64_t size, int seed) {
  std::mt19937 random(seed);
  std::vector<Tensor> inputs;
  for (const TensorSpec& spec : model.inputs()) {
    Ints shape;
    for (const Extent& extent : *spec.shape) shape.push_back(extent.size >= 0 ? extent.size : size);
    inputs.push_back(random_tensor(spec.dtype, shape, random));
  }
  return inputs;
}

std::string ops_of(const std::vector<StepInfo>& steps) {
  return absl::StrJoin(steps, " ", [](std::string* out, const StepInfo& step) {
    *out += step.op == "Copy" ? step.kernel : step.op;
  });
}

std::string ops_of(const Model& model) { return ops_of(unwrap(model.explain())); }

testing::AssertionResult matches_reference(const std::string& text, const Model& model,
                                           const std::vector<Tensor>& inputs, double tolerance) {
  const auto expected =
      unwrap(model_of(text, {.device = "REFERENCE", .optimize = false}).run_in_order(inputs));
  const auto actual = unwrap(model.run_in_order(inputs));
  for (size_t i = 0; i < expected.size(); ++i) {
    testing::AssertionResult result = is_close(actual.at(i), expected[i], tolerance);
    if (!result) return result << " (output " << i << ") in\n" << text;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult rewrites(const Rules& rules, const std::string& before,
                                  const std::string& after) {
  std::unique_ptr<Graph> graph = rewrite(*graph_of(before), rules);
  verify(*graph);
  if (to_text(*graph) != to_text(*graph_of(after))) {
    return testing::AssertionFailure() << "got\n"
                                       << to_text(*graph) << "instead of\n"
                                       << to_text(*graph_of(after));
  }
  const Model model = unwrap(
      Model::create(graph_source(std::move(graph)), {.device = "REFERENCE", .optimize = false}));
  return matches_reference(before, model, random_inputs(model));
}

testing::AssertionResult leaves(const Rules& rules, const std::string& text) {
  return rewrites(rules, text, text);
}

}  // namespace tenon::test
