// Running and rewriting graphs that are written as text.
#pragma once

#include <string>
#include <vector>

#include "core/passes/rewrite.h"
#include "tenon/model.h"
#include "tests/support/tensors.h"

namespace tenon::test {

StatusOr<Model> try_model_of(const std::string& text, const ModelOptions& options = {});
Model model_of(const std::string& text, const ModelOptions& options = {});

// The first output.
Tensor run(const Model& model, const std::vector<Tensor>& inputs);
// The outputs as text, from inputs as text.
std::string run_text(const Model& model, const std::vector<std::string>& inputs = {});

// One for each input. Every symbolic dimension is `size`.
std::vector<Tensor> random_inputs(const Model& model, int64_t size = 3, int seed = 0);

// Such as "Transpose FusedConv".
std::string ops_of(const std::vector<StepInfo>& steps);
std::string ops_of(const Model& model);

// Whether the model, made from `text`, gives what the unoptimised graph gives on REFERENCE.
testing::AssertionResult matches_reference(const std::string& text, const Model& model,
                                           const std::vector<Tensor>& inputs,
                                           double tolerance = 1e-5);

// Whether the rules turn one graph into the other, with the same results on random inputs.
testing::AssertionResult rewrites(const Rules& rules, const std::string& before,
                                  const std::string& after);
testing::AssertionResult leaves(const Rules& rules, const std::string& text);

}  // namespace tenon::test
