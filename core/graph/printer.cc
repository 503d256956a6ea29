#include <algorithm>

#include "absl/strings/str_replace.h"
#include "core/elements.h"
#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/graph/quote.h"
#include "core/graph/text.h"
#include "core/ops/control.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

class Printer {
 public:
  Printer(const Graph& graph, bool elide_weights)
      : graph_(graph), elide_weights_(elide_weights), names_(graph.num_values()) {}

  std::string print() {
    std::string text;
    for (const Value input : graph_.inputs()) {
      names_[input.id()] = "%" + quote_name(input.node().attr<std::string>("name"));
      text += cat("input ", names_[input.id()], ": ", to_string(input.type()), "\n");
    }
    for (const Guard& guard : graph_.guards()) {
      if (guard.kind == Guard::kTested) continue;  // its node makes it again
      const char* test = guard.kind == Guard::kZero ? "== 0" : ">= 0";
      text += cat("guard ", guard.dim.to_string(), " ",
                  guard.kind == Guard::kFixed ? "fixed" : test, "\n");
    }
    for (const Node* node : live_nodes(graph_)) {
      if (const Tensor* tensor = node->types.empty() ? nullptr : literal(node->output())) {
        names_[node->first_value_id] = tensor_text(*tensor);
      } else if (node->op->name != "Input") {
        text += node_text(*node);
      }
    }
    return cat(text, "return ", operands_text(graph_.outputs()), "\n");
  }

 private:
  std::string operands_text(Values values) const {
    while (!values.empty() && !values.back()) values.pop_back();
    return join(values, [&](Value value) { return value ? names_[value.id()] : "_"; });
  }

  std::string node_text(const Node& node) {
    for (const Value output : node.outputs()) names_[output.id()] = cat("%", next_number_++);
    std::string text = node.types.empty() ? "" : operands_text(node.outputs()) + " = ";
    text += cat(quote_name(node.op->name), "(", operands_text(node.inputs), ")");

    std::vector<std::string> attrs;
    for (const AttrDef& attr : node.op->attrs) {
      const AttrValue& value = node.attrs.at(attr.name);
      if (!attr.required && identity_key(value) == identity_key(attr.value)) continue;
      if (node.op->has(kCall) && attr.name == "key") continue;
      attrs.push_back(cat(attr.name, " = ", attribute_text(node, value)));
    }
    if (!attrs.empty()) text += cat(" {", join(attrs), "}");
    if (!node.types.empty() && node.attrs.find("types") == nullptr)
      text += " : " + to_string(node.types);
    return text + "\n";
  }

  std::string attribute_text(const Node& node, const AttrValue& value) const {
    if (const auto* tensor = std::get_if<Tensor>(&value)) return tensor_text(*tensor);
    const auto* subgraph = std::get_if<SubgraphPtr>(&value);
    if (subgraph == nullptr) return identity_key(value);
    const Sketch sketch = sketch_of(**subgraph, argument_types(node), graph_.context());
    std::string text = "{\n" + Printer(*sketch.graph, elide_weights_).print();
    text.pop_back();
    return absl::StrReplaceAll(text, {{"\n", "\n  "}}) + "\n}";
  }

  std::string tensor_text(const Tensor& tensor) const {
    if (elide_weights_ && tensor.size() > kMaxLiteralSize) return type_string(tensor) + "{...}";
    if (is_complex(tensor.dtype())) {
      return type_string(tensor) +
             quote({static_cast<const char*>(tensor.data()), tensor.byte_size()});
    }
    const auto element = [&](int64_t i) { return format_element(tensor, i); };
    return cat(type_string(tensor), "{", join(axis_range(0, tensor.size()), element), "}");
  }

  const Graph& graph_;
  bool elide_weights_;
  std::vector<std::string> names_;
  int next_number_ = 0;
};

}  // namespace

std::string to_text(const Graph& graph, bool elide_weights) {
  return cat(kGraphTextMagic, " ", kGraphTextVersion, "\n", Printer(graph, elide_weights).print());
}

}  // namespace tenon
