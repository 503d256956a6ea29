#include "frontends/onnx/importer.h"

#include <algorithm>
#include <queue>
#include <unordered_map>

#include "core/devices/registry.h"
#include "core/error.h"
#include "frontends/onnx/rules.h"

namespace tenon::onnx {
namespace {

constexpr int kOldestOpset = 7;
constexpr int kNewestOpset = 27;
// Before this version every initializer had to be listed as an input, so listing it meant nothing.
constexpr int kFirstIrWithOverrides = 4;

const RuleTable& all_rules() {
  static const auto* const rules = [] {
    auto* table = new RuleTable;
    for (const auto family : {attention_rules,
                              control_rules,
                              convolution_rules,
                              detection_rules,
                              elementwise_rules,
                              indexing_rules,
                              layer_rules,
                              linear_algebra_rules,
                              linear_attention_rules,
                              loss_rules,
                              microsoft_rules,
                              microsoft_attention_rules,
                              normalization_rules,
                              pooling_rules,
                              quantization_rules,
                              quantized_product_rules,
                              random_rules,
                              recurrent_rules,
                              reduction_rules,
                              resize_rules,
                              sampling_rules,
                              scatter_rules,
                              search_rules,
                              sequence_rules,
                              shape_rules,
                              signal_rules,
                              training_rules}) {
      table->merge(family());
    }
    return table;
  }();
  return *rules;
}

// Null unless a plugin defines the op.
const OpDef* plugin_op(const std::string& name) {
  return has_domain(name) ? find_any_op(name) : nullptr;
}

std::string describe(const NodeProto& node) {
  return cat("node '", node.name, "' (", node.op, ")");
}

// The nodes in an order in which each follows those that it reads, as near to the file's as can be.
// Converters do write them unsorted.
std::vector<const NodeProto*> sorted_nodes(const std::vector<NodeProto>& nodes) {
  std::unordered_map<std::string, size_t> producers;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& output : nodes[i].outputs) {
      if (!output.empty() && !producers.emplace(output, i).second)
        invalid("two nodes make the value '", output, "'");
    }
  }
  std::vector<std::vector<size_t>> readers(nodes.size());
  std::vector<int> waiting(nodes.size());
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& input : nodes[i].inputs) {
      const auto producer = producers.find(input);
      if (producer == producers.end()) continue;
      readers[producer->second].push_back(i);
      ++waiting[i];
    }
    if (waiting[i] == 0) ready.push(i);
  }
  std::vector<const NodeProto*> order;
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    order.push_back(&nodes[next]);
    for (const size_t reader : readers[next]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (waiting[i] > 0) invalid("the graph has a cycle, on which ", describe(nodes[i]), " depends");
  }
  return order;
}

class OnnxSource final : public Source {
 public:
  explicit OnnxSource(ModelProto model)
      : model_(std::move(model)), order_(sorted_nodes(model_.nodes)) {
    for (TensorSpec spec : model_.inputs) {
      spec.has_default = model_.initializers.contains(spec.name);
      if (!spec.has_default || model_.ir_version >= kFirstIrWithOverrides)
        signature_.inputs.push_back(spec);
    }
    signature_.outputs = model_.outputs;
    signature_.metadata = model_.metadata;
    signature_.metadata["format"] =
        cat("ONNX, IR version ", model_.ir_version, ", opset ", model_.opset);
    for (const NodeProto& node : model_.nodes) ++signature_.op_counts[node.op];
  }

  const Signature& signature() const override { return signature_; }

  void check_supported() const override {
    std::vector<std::string> ops;
    bool needs_opset = false;
    for (const auto& [op, count] : signature_.op_counts) {
      needs_opset |= !has_domain(op);
      if (!all_rules().contains(op) && plugin_op(op) == nullptr)
        ops.push_back(cat(op, " (", count, count == 1 ? " node)" : " nodes)"));
    }
    if (!ops.empty()) unimplemented("unsupported ops: ", join(ops));
    if ((needs_opset || model_.opset != 0) &&
        (model_.opset < kOldestOpset || model_.opset > kNewestOpset)) {
      unimplemented("opset ", model_.opset, " is not supported, only ", kOldestOpset, " to ",
                    kNewestOpset);
    }
    if (!model_.unsupported.empty()) unimplemented("not supported: ", join(model_.unsupported));
    for (const TensorSpec& input : signature_.inputs) {
      if (info(input.dtype).bits == 0)
        unimplemented("input '", input.name, "' is not a tensor of numbers");
    }
  }

  Values trace(Graph& graph, const Values& inputs) const override {
    Scope scope{graph, model_};
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i]) scope.values[signature_.inputs[i].name] = inputs[i];
    }
    for (const NodeProto* node : order_) {
      with_context([&] { return describe(*node); }, [&] { import_node(*node, scope); });
    }
    Values outputs;
    for (const TensorSpec& output : signature_.outputs) outputs.push_back(scope.find(output.name));
    return outputs;
  }

 private:
  struct Scope {
    Value find(const std::string& name) {
      Value& value = values[name];
      if (value) return value;
      const auto initializer = model.initializers.find(name);
      if (initializer == model.initializers.end())
        invalid("nothing defines the value '", name, "'");
      graph.set_sources({name});
      return value = graph.add_constant(initializer->second);
    }

    Graph& graph;
    const ModelProto& model;
    std::unordered_map<std::string, Value> values;
  };

  void import_node(const NodeProto& proto, Scope& scope) const {
    Values inputs;
    for (const std::string& name : proto.inputs)
      inputs.push_back(name.empty() ? Value() : scope.find(name));
    scope.graph.set_sources({proto.name});
    OnnxNode node(proto, model_.opset, scope.graph, std::move(inputs));
    const OpDef* const defined = plugin_op(proto.op);
    const Values results = defined != nullptr ? import_plugin_op(node, *defined)
                                              : all_rules().at(proto.op)(node).values;
    node.refuse_unread();
    for (size_t i = 0; i < proto.outputs.size(); ++i) {
      if (proto.outputs[i].empty()) continue;
      if (i >= results.size())
        unimplemented("output ", i, " ('", proto.outputs[i], "') is not supported");
      scope.values[proto.outputs[i]] = results[i];
    }
  }

  ModelProto model_;
  std::vector<const NodeProto*> order_;
  Signature signature_;
};

}  // namespace

std::shared_ptr<const Source> import_model(std::string_view bytes, const std::string& path) {
  return std::make_shared<OnnxSource>(parse_model(bytes, path));
}

}  // namespace tenon::onnx
