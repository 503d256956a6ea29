#include "core/graph/source.h"

#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

class GraphSource final : public Source {
 public:
  explicit GraphSource(std::unique_ptr<const Graph> graph) : graph_(std::move(graph)) {
    for (const Value input : graph_->inputs()) {
      signature_.inputs.push_back(
          {input.node().attr<std::string>("name"), input.dtype(), to_extents(input.shape())});
    }
    for (const Value output : graph_->outputs()) {
      signature_.outputs.push_back(
          {cat("output_", signature_.outputs.size()), output.dtype(), to_extents(output.shape())});
    }
    signature_.metadata["format"] = "Tenon graph";
    for (const Node* node : live_nodes(*graph_)) {
      if (node->op->name != "Input") ++signature_.op_counts[node->op->name];
    }
  }

  const Signature& signature() const override { return signature_; }

  Values trace(Graph& graph, const Values& inputs) const override {
    Values copies(graph_->num_values());
    SymbolValues fixed = graph.context().fixed;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Value declared = graph_->inputs()[i];
      copies[declared.id()] = inputs[i];
      for (int64_t axis = 0; axis < declared.rank(); ++axis) {
        const std::string* symbol = declared.dim(axis).as_symbol();
        const Dim& actual = inputs[i].dim(axis);
        if (symbol != nullptr && actual.is_constant()) fixed.emplace(*symbol, actual.value());
      }
    }
    for (const Node* node : live_nodes(*graph_)) {
      if (node->op->name == "Input") continue;
      with_context([&] { return describe(*node); }, [&] { replay(*node, fixed, graph, copies); });
    }
    // After the nodes, whose own checks give better messages.
    for (const Guard& guard : graph_->guards()) {
      if (!guard.is_implied && !graph.assume({guard.kind, guard.dim.substitute(fixed)})) {
        invalid("the inputs break the guard on ", guard.dim.to_string());
      }
    }
    Values outputs;
    for (const Value output : graph_->outputs()) outputs.push_back(copies[output.id()]);
    return outputs;
  }

 private:
  static void replay(const Node& node, const SymbolValues& fixed, Graph& graph, Values& copies) {
    Values inputs;
    for (const Value input : node.inputs) inputs.push_back(input ? copies[input.id()] : Value());
    Attrs attrs = node.op->name == "ReadSizes" ? node.attrs : substitute(node.attrs, fixed);
    // The nodes that follow rest on the types of a call, so those are no longer a guess.
    if (node.op->has(kCall) && attrs.find("key") != nullptr) attrs.set("key", std::string());
    graph.set_sources(node.sources);
    const Values results = graph.add_node(*node.op, inputs, attrs);
    std::ranges::copy(results, copies.begin() + node.first_value_id);
    if (node.op->has(kCall) && graph.context().static_shapes) {
      for (const Value result : results) graph.prefer_fixed(result.shape());
    }
    if (node.op->name == "ReadSizes" && graph.context().static_shapes)
      graph.prefer_fixed(substitute(node.attr<Shape>("symbols"), fixed));
  }

  std::unique_ptr<const Graph> graph_;
  Signature signature_;
};

}  // namespace

std::shared_ptr<const Source> graph_source(std::unique_ptr<const Graph> graph) {
  return std::make_shared<GraphSource>(std::move(graph));
}

std::vector<Extent> to_extents(const Shape& shape) {
  std::vector<Extent> extents;
  for (const Dim& dim : shape) {
    if (dim.is_constant()) {
      extents.push_back({dim.value()});
    } else {
      extents.push_back({-1, dim.as_symbol() != nullptr ? *dim.as_symbol() : dim.to_string()});
    }
  }
  return extents;
}

std::string type_string(const TensorSpec& spec) {
  const auto text = [](const Extent& extent) {
    if (extent.size >= 0) return cat(extent.size);
    return extent.name.empty() ? "?" : extent.name;
  };
  std::string type = cat(name(spec.dtype), "[", spec.shape ? join(*spec.shape, text) : "...", "]");
  if (spec.is_sequence) type = cat("sequence(", type, ")");
  return spec.is_optional ? cat("optional(", type, ")") : type;
}

}  // namespace tenon
