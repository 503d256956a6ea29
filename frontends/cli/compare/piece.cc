#include "frontends/cli/compare/piece.h"

#include <algorithm>
#include <set>

#include "core/elements.h"
#include "core/error.h"
#include "core/graph/text.h"
#include "core/ops/op_def.h"

namespace tenon::cli {
namespace {

// The same values in a type that NumPy has.
Tensor storable(const Tensor& tensor) {
  if (!info(tensor.dtype()).numpy.empty()) return tensor;
  const DType wide = is_floating(tensor.dtype()) ? DType::float32 : DType::int32;
  Tensor copy = unwrap(Tensor::allocate(wide, tensor.shape()));
  for (int64_t i = 0; i < copy.size(); ++i) set_element(copy, i, element_as_double(tensor, i));
  return copy;
}

class Cutter {
 public:
  explicit Cutter(const Recording& recording) : recording_(recording) {}

  Piece cut(const Nodes& nodes, const Values& outputs) {
    for (const Node* node : nodes) copy(*node);
    for (const Value output : outputs) graph_.add_output(copies_.at(output.id()));
    return {to_text(graph_), std::move(inputs_)};
  }

 private:
  void copy(const Node& node) {
    Values inputs;
    for (const Value input : node.inputs) inputs.push_back(input ? operand(input) : Value());
    const Attrs attrs = substitute(node.attrs, recording_.symbols());
    const Values results = graph_.add_node(*node.op, inputs, attrs);
    for (const Value output : node.outputs()) copies_[output.id()] = results[output.index()];
  }

  // Whether the value is in the piece already, or is a view of one that is.
  bool is_inside(Value value) const {
    while (!copies_.contains(value.id()) && value.node().op->has(kView))
      value = value.node().inputs[0];
    return copies_.contains(value.id());
  }

  Value operand(Value value) {
    if (!is_inside(value)) copies_[value.id()] = bring_in(value);
    if (!copies_.contains(value.id())) copy(value.node());
    return copies_.at(value.id());
  }

  Value bring_in(Value value) {
    const Tensor tensor = recording_.get(value);
    const bool is_small_constant = value.is_constant() && tensor.size() <= kMaxLiteralSize;
    if (is_small_constant || tensor.dtype() == DType::string) return graph_.add_constant(tensor);

    const std::string name = cat(value.is_constant() ? "w" : "x", inputs_.size());
    const Tensor& fed = inputs_[name] = storable(tensor);
    Value input = graph_.add_input(name, {fed.dtype(), to_shape(fed.shape())});
    if (value.is_constant()) input = graph_.add("GuaranteeConst", {input});
    if (fed.dtype() == tensor.dtype()) return input;
    return graph_.add("Cast", {input}, {{"to", tensor.dtype()}});
  }

  const Recording& recording_;
  Graph graph_;
  NamedTensors inputs_;
  std::map<int, Value> copies_;  // by value id
};

}  // namespace

std::shared_ptr<const Source> Piece::source() const { return graph_source(parse_graph(text)); }

bool Recording::has(Value value) const {
  return tensors_.contains(value.id()) || value.is("Constant") || value.is("Input");
}

Tensor Recording::get(Value value) const {
  const Node& node = value.node();
  if (tensors_.contains(value.id())) return tensors_.at(value.id());
  if (value.is("Constant")) return node.attr<Tensor>("value");
  if (value.is("Input")) return unwrap(feeds_.at(node.attr<std::string>("name")).dense());
  if (node.op->has(kView))
    return unwrap(get(node.inputs[0]).reshaped(evaluate(value.shape(), symbols_)));

  Nodes missing = {&node};
  std::set<const Node*> seen = {&node};
  for (size_t i = 0; i < missing.size(); ++i) {
    for (const Value input : missing[i]->inputs) {
      if (input && !has(input) && seen.insert(&input.node()).second)
        missing.push_back(&input.node());
    }
  }
  std::ranges::sort(missing, {}, &Node::first_value_id);
  return compute(missing, {value})[0];
}

void Recording::fill_in(const Nodes& nodes) {
  Values values;
  for (const Node* node : nodes) std::ranges::copy(node->outputs(), std::back_inserter(values));
  const std::vector<Tensor> results = compute(nodes, values);
  for (size_t i = 0; i < values.size(); ++i) tensors_.emplace(values[i].id(), results[i]);
}

Piece Recording::cut(const Nodes& nodes, const Values& outputs) const {
  return Cutter(*this).cut(nodes, outputs);
}

std::vector<Tensor> Recording::compute(const Nodes& nodes, const Values& outputs) const {
  const Piece piece = cut(nodes, outputs);
  const Model model = unwrap(Model::create(piece.source(), trusted_));
  const NamedTensors named = unwrap(model.run(piece.inputs));
  std::vector<Tensor> results;
  for (const TensorSpec& output : model.outputs()) results.push_back(named.at(output.name));
  return results;
}

}  // namespace tenon::cli
