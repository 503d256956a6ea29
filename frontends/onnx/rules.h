// Importer rules: each turns one ONNX op, at any opset, into the core's ops.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "core/error.h"
#include "core/graph/graph.h"
#include "core/ops/checks.h"
#include "core/ops/ops.h"
#include "frontends/onnx/proto.h"

namespace tenon::onnx {

class Scope;

// A node as its rule sees it. Whatever the rule does not ask for is refused afterwards, so an
// attribute or input that it does not know can never be ignored.
class OnnxNode {
 public:
  OnnxNode(const NodeProto& proto, Scope& scope, Values inputs);

  // The version of the node's own domain.
  int64_t opset() const { return proto_.opset; }
  Graph& graph() const { return graph_; }
  Scope& scope() const { return scope_; }
  int64_t num_inputs() const { return std::ssize(inputs_); }
  int64_t num_outputs() const { return std::ssize(proto_.outputs); }
  // A rule may leave out a result that is not wanted, or give a default Value for it.
  bool wants_output(size_t index) const {
    return index < proto_.outputs.size() && !proto_.outputs[index].empty();
  }

  // Throws if the input is absent.
  Value input(size_t index);
  Value optional_input(size_t index);
  // At least one.
  Values inputs();

  template <typename T>
  std::optional<T> find(const std::string& name) {
    read_attributes_.insert(name);
    const auto found = proto_.attributes.find(name);
    if (found == proto_.attributes.end()) return std::nullopt;
    if (const T* value = std::get_if<T>(&found->second)) return *value;
    invalid("the attribute '", name, "' has the wrong type");
  }
  template <typename T>
  T required(const std::string& name) {
    if (std::optional<T> value = find<T>(name)) return *std::move(value);
    invalid("the attribute '", name, "' is missing");
  }
  int64_t integer(const std::string& name, int64_t otherwise) {
    return find<int64_t>(name).value_or(otherwise);
  }
  bool flag(const std::string& name, bool otherwise = false) {
    return integer(name, otherwise ? 1 : 0) != 0;
  }
  // ONNX keeps these as float32, defaults included.
  double real(const std::string& name, float otherwise) {
    return find<double>(name).value_or(otherwise);
  }
  std::string text(const std::string& name, const std::string& otherwise) {
    return find<std::string>(name).value_or(otherwise);
  }
  // For an attribute that cannot change the result of inference.
  void ignore(const std::string& name) { read_attributes_.insert(name); }

  // The elements of an integer input, as dimensions.
  Shape sizes(size_t index);
  // A list that was an attribute in older opsets and is an input in newer ones.
  std::optional<Shape> sizes(size_t index, const std::string& attribute);
  // The same for a list whose values must be known now, such as axes.
  std::optional<Ints> ints(size_t index, const std::string& attribute);

  // The same each time that the model is traced, and no other node's. `label` tells the keys of one
  // node apart.
  std::string key(const std::string& label = "") const;
  // Graph::read_sizes, for a value that the rule has computed.
  Shape read_sizes(Value value, const std::string& label) const {
    return graph_.read_sizes(value, key(label));
  }

  bool has_attribute(const std::string& name) const { return proto_.attributes.contains(name); }
  // Adds the nodes of a graph attribute, with `arguments` for its inputs, and gives its outputs.
  Values inline_graph(const std::string& attribute, const Values& arguments);

  void refuse_unread() const;

 private:
  const NodeProto& proto_;
  Scope& scope_;
  Graph& graph_;
  Values inputs_;
  std::set<size_t> read_inputs_;
  std::set<std::string> read_attributes_;
  int graphs_inlined_ = 0;
};

// What a rule returns: one value or several.
struct Results {
  Results(Value value) : values{value} {}                  // NOLINT(google-explicit-constructor)
  Results(Values several) : values(std::move(several)) {}  // NOLINT(google-explicit-constructor)

  Values values;
};

// An op of another domain than ONNX's own has that in front, as in "com.microsoft.Attention".
using RuleTable = std::map<std::string, std::function<Results(OnnxNode&)>>;

const RuleTable& all_rules();

// The families, one a file.
RuleTable attention_rules();
RuleTable control_rules();
RuleTable convolution_rules();
RuleTable detection_rules();
RuleTable elementwise_rules();
RuleTable indexing_rules();
RuleTable layer_rules();
RuleTable linear_algebra_rules();
RuleTable linear_attention_rules();
RuleTable loss_rules();
RuleTable microsoft_rules();
RuleTable microsoft_attention_rules();
RuleTable normalization_rules();
RuleTable pooling_rules();
RuleTable quantization_rules();
RuleTable quantized_product_rules();
RuleTable random_rules();
RuleTable recurrent_rules();
RuleTable reduction_rules();
RuleTable resize_rules();
RuleTable sampling_rules();
RuleTable scatter_rules();
RuleTable search_rules();
RuleTable sequence_rules();
RuleTable shape_rules();
RuleTable signal_rules();
RuleTable text_rules();
RuleTable training_rules();

// The rule for any op that a plugin defines: inputs go by position, and attributes by name.
Values import_plugin_op(OnnxNode& node, const OpDef& op);

// [the product of the axes before `axis`, the product of the rest]
Shape flattened(const Shape& shape, int64_t axis);

}  // namespace tenon::onnx
