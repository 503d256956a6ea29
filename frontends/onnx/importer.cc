#include "frontends/onnx/importer.h"

#include <set>

#include "core/ops/sequences.h"
#include "frontends/onnx/lending.h"
#include "frontends/onnx/link.h"
#include "frontends/onnx/rules.h"
#include "frontends/onnx/scope.h"

namespace tenon::onnx {
namespace {

constexpr int kOldestOpset = 1;
// Before this version every initializer had to be listed as an input, so listing it meant nothing.
constexpr int kFirstIrWithOverrides = 4;

// An op's meaning may change in a version that the rules do not know.
void check_opset(const std::string& domain, int64_t opset) {
  if (domain.empty() && (opset < kOldestOpset || opset > kNewestOpset))
    unimplemented("opset ", opset, " is not supported, only ", kOldestOpset, " to ", kNewestOpset);
  const int newest = domain == "ai.onnx.ml" ? 5 : 1;
  if (!domain.empty() && opset > newest)
    unimplemented("version ", opset, " of ", domain, " is not supported, only up to ", newest);
}

class OnnxSource final : public Source {
 public:
  explicit OnnxSource(const ModelProto& model) : graph_(link(model)) {
    for (TensorSpec spec : graph_.inputs) {
      const bool has_initializer = graph_.initializers.contains(spec.name);
      spec.has_default = has_initializer || spec.is_optional;
      if (!has_initializer || model.ir_version >= kFirstIrWithOverrides)
        signature_.inputs.push_back(spec);
    }
    signature_.outputs = graph_.outputs;
    signature_.metadata = model.metadata;
    const int64_t opset = model.opsets.contains("") ? model.opsets.at("") : 0;
    signature_.metadata["format"] = cat("ONNX, IR version ", model.ir_version, ", opset ", opset);
    if (opset != 0) opsets_.emplace("", opset);
    survey(graph_);
  }

  const Signature& signature() const override { return signature_; }

  void check_supported() const override {
    std::vector<std::string> ops;
    for (const auto& [op, count] : signature_.op_counts) {
      if (!all_rules().contains(op) && plugin_op(op) == nullptr)
        ops.push_back(cat(op, " (", count, count == 1 ? " node)" : " nodes)"));
    }
    if (!ops.empty()) unimplemented("unsupported ops: ", join(ops));
    for (const auto& [domain, opset] : opsets_) check_opset(domain, opset);
    for (const TensorSpec& input : signature_.inputs) {
      if (input.dtype == DType::invalid)
        unimplemented("input '", input.name,
                      "' is not a tensor, a sequence of tensors or an optional one");
    }
  }

  Values trace(Graph& graph, const Values& inputs) const override {
    Scope scope(graph, graph_);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const TensorSpec& spec = signature_.inputs[i];
      const bool is_none = !inputs[i] && !graph_.initializers.contains(spec.name);
      scope.define(spec.name, is_none ? none(graph) : inputs[i]);
    }
    return scope.import_nodes();
  }

 private:
  void survey(const GraphProto& graph) {
    for (const NodeProto& node : graph.nodes) {
      ++signature_.op_counts[node.op];
      if (all_rules().contains(node.op)) opsets_.emplace(node.domain, node.opset);
      for (const auto& [name, value] : node.attributes) {
        const auto* inner = std::get_if<GraphAttribute>(&value);
        if (inner != nullptr && surveyed_.insert(inner->get()).second) survey(**inner);
      }
    }
  }

  GraphProto graph_;
  Signature signature_;
  std::set<std::pair<std::string, int64_t>> opsets_;  // that rules will be asked for
  std::set<const GraphProto*> surveyed_;              // a function may use one graph many times
};

}  // namespace

std::shared_ptr<const Source> import_model(std::string_view bytes, const std::string& path,
                                           WeightLoans* loans) {
  return std::make_shared<OnnxSource>(loans != nullptr ? parse_model(bytes, path, *loans)
                                                       : parse_model(bytes, path));
}

std::vector<std::string> supported_ops() {
  std::vector<std::string> names;
  for (const auto& [name, rule] : all_rules()) names.push_back(name);
  return names;
}

}  // namespace tenon::onnx
