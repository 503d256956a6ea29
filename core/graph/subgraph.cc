#include "core/graph/subgraph.h"

#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/graph/source.h"
#include "core/ops/op_def.h"

namespace tenon {

SubgraphPtr to_subgraph(std::unique_ptr<const Graph> graph) {
  Types declared;
  for (const Value input : graph->inputs()) declared.push_back(input.type());
  const auto body = [source = graph_source(std::move(graph))](Graph& into,
                                                              const Values& arguments) {
    return source->trace(into, arguments);
  };
  return std::make_shared<Subgraph>(Subgraph{body, declared});
}

Types as_input_types(Types types) {
  for (TensorType& type : types) {
    for (Dim& dim : type.shape) {
      const bool is_plain =
          dim.is_constant() || (dim.as_symbol() != nullptr && dim.lower_bound() >= 0);
      if (!is_plain) dim = Dim::symbol(dim.to_string());
    }
  }
  return types;
}

// How to make the captured values from the operands.
struct Closure::Recipe {
  struct Item {
    int operand = -1;  // -1 for the next output of `constants`
    // For sizes: their type, and each one's value, or else its axis in the operand.
    std::optional<TensorType> type;
    std::vector<std::pair<bool, int64_t>> sizes;
  };

  Values rebuild(Graph& graph, const Values& operands) const {
    const size_t guaranteed = constants->signature().inputs.size();
    const Values made = constants->trace(graph, {operands.end() - guaranteed, operands.end()});
    auto next = made.begin();
    Values values;
    for (const Item& item : items) {
      if (!item.type) {
        values.push_back(item.operand < 0 ? *next++ : operands[item.operand]);
        continue;
      }
      Shape sizes;
      for (const auto& [is_value, number] : item.sizes)
        sizes.push_back(is_value ? number : operands[item.operand].dim(number));
      values.push_back(graph.add_sizes(*item.type, sizes));
    }
    return values;
  }

  std::vector<Item> items;
  // Its inputs are the guaranteed inputs that the constants rest on, which are the last operands.
  std::shared_ptr<const Source> constants;
};

namespace {

// Copies constant values, with all that they are made of, to a graph of their own.
class ConstantCopier {
 public:
  void add(Value value) {
    for (const Node* node : unseen_ancestors(value, seen_)) {
      if (node->op->name == "Input") {
        inputs_.push_back(node->output());
        copies_[node] = {graph_->add_input("", node->types[0])};
        continue;
      }
      Values operands;
      for (const Value input : node->inputs) operands.push_back(input ? copy_of(input) : Value());
      graph_->set_sources(node->sources);
      copies_[node] = graph_->add_node(*node->op, operands, node->attrs);
    }
    graph_->add_output(copy_of(value));
  }

  const Values& inputs() const { return inputs_; }
  std::shared_ptr<const Source> take() { return graph_source(std::move(graph_)); }

 private:
  Value copy_of(Value value) const { return copies_.at(&value.node())[value.index()]; }

  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
  std::set<const Node*> seen_;
  std::unordered_map<const Node*, Values> copies_;
  Values inputs_;
};

bool could_be_dimensions(const Shape& sizes) {
  const auto is_size = [](const Dim& size) {
    return size.is_constant() || size.lower_bound() >= 0;
  };
  return std::ssize(sizes) < kMaxRank && std::ranges::all_of(sizes, is_size);
}

}  // namespace

Closure::Closure(const Values& captured) {
  auto recipe = std::make_shared<Recipe>();
  ConstantCopier constants;
  for (Value value : captured) {
    Recipe::Item& item = recipe->items.emplace_back();
    if (value.is_constant()) {
      constants.add(value);
      continue;
    }
    if (const std::optional<Shape> sizes = known_sizes(value);
        sizes && could_be_dimensions(*sizes)) {
      Shape shape = {0};  // so that the operand takes no memory
      for (const Dim& size : *sizes) {
        item.sizes.emplace_back(size.is_constant(),
                                size.is_constant() ? size.value() : std::ssize(shape));
        if (!size.is_constant()) shape.push_back(size);
      }
      item.type = value.type();
      Graph& graph = value.graph();
      value = graph.add("Reshape", {graph.add_sizes({DType::int64, {0}}, {})}, {{"shape", shape}});
    }
    item.operand = static_cast<int>(operands_.size());
    operands_.push_back(value);
  }
  operands_.insert(operands_.end(), constants.inputs().begin(), constants.inputs().end());
  recipe->constants = constants.take();
  recipe_ = std::move(recipe);
}

SubgraphPtr Closure::close(Body body) const {
  const auto closed = [body = std::move(body), recipe = recipe_, count = operands_.size()](
                          Graph& graph, const Values& inputs) {
    Values arguments(inputs.begin(), inputs.end() - count);
    for (const Value value : recipe->rebuild(graph, {inputs.end() - count, inputs.end()}))
      arguments.push_back(value);
    return body(graph, arguments);
  };
  return std::make_shared<Subgraph>(
      Subgraph{.body = closed, .num_guaranteed = recipe_->constants->signature().inputs.size()});
}

Sketch sketch_of(const Subgraph& subgraph, const Types& arguments, const TraceContext& outer) {
  Sketch sketch{std::make_unique<Graph>(TraceContext{
      .evaluate = outer.evaluate, .can_retrace = true, .sketch_depth = outer.sketch_depth + 1})};
  Graph& graph = *sketch.graph;
  Values inputs;
  for (const TensorType& type : subgraph.declared.value_or(as_input_types(arguments)))
    inputs.push_back(graph.add_input(cat("arg", inputs.size()), type));
  try {
    for (const Value output : subgraph.body(graph, inputs)) graph.add_output(output);
    sketch.is_whole = true;
  } catch (const TraceNeedsValues&) {
    // The graph has a guard that says which.
  } catch (const Error& error) {
    if (error.code() != StatusCode::kInvalidArgument) throw;
    if (graph.guards().empty()) sketch.fault = current_status();
  }
  return sketch;
}

}  // namespace tenon
