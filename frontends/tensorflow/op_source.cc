// One op as a program.
#include <algorithm>

#include "frontends/tensorflow/scope.h"
#include "frontends/tensorflow/session.h"

namespace tenon::tensorflow {
namespace {

class OpSource final : public Source {
 public:
  OpSource(NodeDef node, const Rule& rule, const std::vector<Tensor>& examples)
      : step_{std::move(node), &rule, std::vector<Endpoint>(examples.size())} {
    if (step_.def.name.empty()) step_.def.name = step_.def.op;
    for (const auto& [name, attribute] : step_.def.attributes) {
      if (const auto* tensor = std::get_if<TensorProto>(&attribute)) tensor->get();
    }
    for (const Tensor& example : examples) {
      signature_.inputs.push_back(to_spec(cat("input_", signature_.inputs.size()), example.dtype(),
                                          {Ints(example.rank(), -1)}));
    }
    const size_t count = count_results(examples);
    for (size_t i = 0; i < count; ++i) signature_.outputs.push_back({cat("output_", i)});
  }

  const Signature& signature() const override { return signature_; }

  Values trace(Graph& graph, const Values& inputs) const override {
    Values results = apply(graph, inputs);
    const auto is_tensor = [](Value value) { return value && value.dtype() != DType::resource; };
    if (results.size() != signature_.outputs.size() || !std::ranges::all_of(results, is_tensor))
      unimplemented(step_.def.op, " cannot be run by itself");
    return results;
  }

 private:
  // Without those at the end that the rule leaves out.
  Values apply(Graph& graph, const Values& inputs) const {
    Values state;
    Values results = Scope(graph, context_, state).apply(step_, inputs);
    while (!results.empty() && !results.back()) results.pop_back();
    return results;
  }

  // If the rule cannot do without a run, or the examples are invalid, the real trace will tell.
  size_t count_results(const std::vector<Tensor>& examples) const {
    const auto on_examples = [&] {
      Graph graph;
      Values inputs;
      for (const Tensor& example : examples) inputs.push_back(graph.add_constant(example));
      return apply(graph, inputs).size();
    };
    return catching(on_examples).value_or(declared_results());
  }

  size_t declared_results() const {
    for (const char* name : {"num", "num_split", "num_partitions"}) {
      if (const auto* count = step_.def.find<int64_t>(name))
        return std::clamp<int64_t>(*count, 0, INT16_MAX);
    }
    return std::max<size_t>(step_.rule->outputs.size(), 1);
  }

  Step step_;
  ContextPtr context_ = std::make_shared<Context>();
  Signature signature_;
};

}  // namespace

std::shared_ptr<const Source> op_source(NodeDef node, const std::vector<Tensor>& examples) {
  const auto rule = all_rules().find(node.op);
  if (rule == all_rules().end())
    fail(StatusCode::kNotFound, "the op '", node.op, "' is not supported");
  return std::make_shared<OpSource>(std::move(node), rule->second, examples);
}

}  // namespace tenon::tensorflow
