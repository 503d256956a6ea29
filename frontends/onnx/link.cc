#include "frontends/onnx/link.h"

#include <algorithm>
#include <queue>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/error.h"
#include "core/limits.h"
#include "core/memory_budget.h"

namespace tenon::onnx {
namespace {

// An estimate of what a node takes, from here to its step, without its names and attributes.
constexpr size_t kBytesPerNode = 1024;

size_t size_in_memory(const NodeProto& node) {
  size_t size = kBytesPerNode + node.name.size() + node.op.size();
  const auto add = [&](const Strings& texts) {
    for (const std::string& text : texts) size += sizeof(std::string) + text.size();
  };
  add(node.inputs);
  add(node.outputs);
  for (const auto& [name, value] : node.attributes) {
    size += sizeof(Attribute) + name.size();
    if (const auto* text = std::get_if<std::string>(&value)) size += text->size();
    if (const auto* texts = std::get_if<Strings>(&value)) add(*texts);
    if (const auto* ints = std::get_if<Ints>(&value)) size += ints->size() * sizeof(int64_t);
    if (const auto* reals = std::get_if<std::vector<double>>(&value))
      size += reals->size() * sizeof(double);
  }
  return size;
}

size_t size_without_nodes(const GraphProto& graph) {
  size_t size = 0;
  for (const auto* specs : {&graph.inputs, &graph.outputs}) {
    for (const TensorSpec& spec : *specs) size += sizeof(TensorSpec) + spec.name.size();
  }
  for (const auto& entry : graph.initializers) size += sizeof entry + entry.first.size();
  return size;
}

Strings names_read(const NodeProto& node) {
  Strings names = node.inputs;
  for (const auto& [name, value] : node.attributes) {
    if (const auto* graph = std::get_if<GraphAttribute>(&value))
      names.insert(names.end(), (*graph)->captures.begin(), (*graph)->captures.end());
  }
  std::erase(names, "");
  return names;
}

// Keeps as near to the file's order as can be. Converters do write nodes unsorted.
void sort_nodes(std::vector<NodeProto>& nodes) {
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
    for (const std::string& input : names_read(nodes[i])) {
      const auto producer = producers.find(input);
      if (producer == producers.end()) continue;
      readers[producer->second].push_back(i);
      ++waiting[i];
    }
    if (waiting[i] == 0) ready.push(i);
  }
  std::vector<NodeProto> sorted;
  sorted.reserve(nodes.size());
  while (!ready.empty()) {
    const size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(nodes[next]));
    for (const size_t reader : readers[next]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (waiting[i] > 0) invalid("the graph has a cycle, on which ", describe(nodes[i]), " depends");
  }
  nodes = std::move(sorted);
}

std::unordered_set<std::string> names_defined(const GraphProto& graph) {
  std::unordered_set<std::string> names;
  for (const TensorSpec& input : graph.inputs) names.insert(input.name);
  for (const auto& [name, tensor] : graph.initializers) names.insert(name);
  for (const NodeProto& node : graph.nodes) names.insert(node.outputs.begin(), node.outputs.end());
  return names;
}

Strings find_captures(const GraphProto& graph) {
  std::unordered_set<std::string> seen = names_defined(graph);
  Strings captures;
  const auto note = [&](const std::string& name) {
    if (seen.insert(name).second) captures.push_back(name);
  };
  for (const NodeProto& node : graph.nodes) std::ranges::for_each(names_read(node), note);
  for (const TensorSpec& output : graph.outputs) note(output.name);
  return captures;
}

// What the nodes of one call of a function are seen through. The main graph has an empty one.
struct Frame {
  std::string rename(const std::string& name) const {
    const auto argument = arguments.find(name);
    if (argument != arguments.end()) return argument->second;
    return name.empty() ? name : value_prefix + name;
  }

  Opsets opsets;
  std::string node_prefix;
  std::string value_prefix;
  std::map<std::string, std::string> arguments;
  Attributes attributes;
};

class Linker {
 public:
  explicit Linker(const ModelProto& model) : model_(model) {}

  GraphProto run() {
    expect_room(measure(model_.graph), kBytesPerNode);
    GraphProto graph = link_graph(model_.graph, {model_.opsets}, 0);
    unfolded(graph);
    return graph;
  }

 private:
  struct Unfolded {
    int64_t nodes = 0;
    int depth = 0;
  };

  const FunctionProto* callee(const NodeProto& node) const {
    const auto found = model_.functions.find({node.op, node.overload});
    return found != model_.functions.end() ? &found->second : nullptr;
  }

  static void limit_nodes(int64_t count) {
    check_limit(Limit::kNodes, count, "with functions inlined, the number of nodes");
  }

  // Counts nodes without making them, since a few functions can stand for any number.
  int64_t measure(const GraphProto& graph, int depth = 0) {
    check_limit(Limit::kSubgraphDepth, depth, "the depth of nested subgraphs");
    int64_t count = 0;
    for (const NodeProto& node : graph.nodes) {
      ++count;
      for (const auto& [name, value] : node.attributes) {
        if (const auto* inner = std::get_if<GraphAttribute>(&value))
          count += measure(**inner, depth + 1);
      }
      if (const FunctionProto* function = callee(node)) {
        if (!sizes_.contains(function)) {
          enter(node, *function);
          sizes_[function] = measure(function->body, depth);
          calls_.erase(function);
        }
        count += sizes_[function];
      }
      limit_nodes(count);
    }
    return count;
  }

  // A graph that is passed to a function is linked once, but traced wherever it is used. This
  // checks the limits with each use counted.
  Unfolded unfolded(const GraphProto& linked) const {
    Unfolded whole{.nodes = std::ssize(linked.nodes)};
    for (const NodeProto& node : linked.nodes) {
      for (const auto& [name, value] : node.attributes) {
        const auto* graph = std::get_if<GraphAttribute>(&value);
        if (graph == nullptr) continue;
        const Unfolded& inner = subgraphs_.at(graph->get());
        limit_nodes(whole.nodes += inner.nodes);
        whole.depth = std::max(whole.depth, inner.depth + 1);
      }
    }
    check_limit(Limit::kSubgraphDepth, whole.depth, "the depth of nested subgraphs");
    return whole;
  }

  void enter(const NodeProto& call, const FunctionProto& function) {
    if (!calls_.insert(&function).second) invalid("the function '", call.op, "' is recursive");
    check_limit(Limit::kCallDepth, calls_.size(), "the depth of nested calls");
  }

  GraphProto link_graph(const GraphProto& graph, Frame frame, int depth) {
    check_limit(Limit::kSubgraphDepth, depth, "the depth of nested subgraphs");
    if (!frame.arguments.empty()) {
      for (const std::string& name : names_defined(graph)) frame.arguments.erase(name);
    }
    GraphProto linked{.inputs = graph.inputs, .outputs = graph.outputs};
    for (TensorSpec& input : linked.inputs) input.name = frame.rename(input.name);
    for (TensorSpec& output : linked.outputs) output.name = frame.rename(output.name);
    for (const auto& [name, tensor] : graph.initializers)
      linked.initializers[frame.rename(name)] = tensor;
    expect_room(1, bytes_ += size_without_nodes(linked));
    for (const NodeProto& node : graph.nodes) add_node(node, frame, depth, linked);
    sort_nodes(linked.nodes);
    if (depth > 0) linked.captures = find_captures(linked);
    return linked;
  }

  void add_node(const NodeProto& original, const Frame& frame, int depth, GraphProto& graph) {
    limit_nodes(++num_nodes_);
    stop_if_cancelled();
    NodeProto node = original;
    node.name = frame.node_prefix + node.name;
    if (const auto opset = frame.opsets.find(node.domain); opset != frame.opsets.end())
      node.opset = opset->second;
    for (std::string& name : node.inputs) name = frame.rename(name);
    for (std::string& name : node.outputs) name = frame.rename(name);
    node.attributes = link_attributes(original.attributes, frame, depth);
    if (const FunctionProto* function = callee(node)) {
      inline_call(node, *function, depth, graph);
    } else {
      append(std::move(node), graph);
    }
  }

  void append(NodeProto node, GraphProto& graph) {
    expect_room(1, bytes_ += size_in_memory(node));
    graph.nodes.push_back(std::move(node));
  }

  // A reference to an attribute that the caller left out leaves this one out.
  Attributes link_attributes(const Attributes& attributes, const Frame& frame, int depth) {
    Attributes linked;
    for (const auto& [name, value] : attributes) {
      if (const auto* reference = std::get_if<AttributeReference>(&value)) {
        const auto given = frame.attributes.find(reference->name);
        if (given != frame.attributes.end()) linked[name] = given->second;
      } else if (const auto* graph = std::get_if<GraphAttribute>(&value)) {
        const auto inner =
            std::make_shared<const GraphProto>(link_graph(**graph, frame, depth + 1));
        subgraphs_[inner.get()] = unfolded(*inner);
        linked[name] = inner;
      } else {
        linked[name] = value;
      }
    }
    return linked;
  }

  void inline_call(const NodeProto& call, const FunctionProto& function, int depth,
                   GraphProto& graph) {
    const GraphProto& body = function.body;
    if (call.inputs.size() > body.inputs.size() || call.outputs.size() > body.outputs.size()) {
      invalid(describe(call), ": the function has ", body.inputs.size(), " inputs and ",
              body.outputs.size(), " outputs, not ", call.inputs.size(), " and ",
              call.outputs.size());
    }
    enter(call, function);
    Frame frame{.opsets = function.opsets,
                .node_prefix = call.name + "/",
                .value_prefix = cat(call.op, "#", ++num_calls_, "/"),
                .attributes = call.attributes};
    frame.opsets.insert(model_.opsets.begin(), model_.opsets.end());
    for (size_t i = 0; i < body.inputs.size(); ++i)
      frame.arguments[body.inputs[i].name] = i < call.inputs.size() ? call.inputs[i] : "";
    frame.attributes.merge(link_attributes(function.defaults, frame, depth));
    for (const NodeProto& node : body.nodes) add_node(node, frame, depth, graph);
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      if (call.outputs[i].empty()) continue;
      limit_nodes(++num_nodes_);
      append({.name = call.name,
              .op = "Identity",
              .opset = kNewestOpset,
              .inputs = {frame.rename(body.outputs[i].name)},
              .outputs = {call.outputs[i]}},
             graph);
    }
    calls_.erase(&function);
  }

  const ModelProto& model_;
  std::map<const FunctionProto*, int64_t> sizes_;
  std::map<const GraphProto*, Unfolded> subgraphs_;
  std::set<const FunctionProto*> calls_;  // that have not ended
  int64_t num_nodes_ = 0;
  int64_t num_calls_ = 0;
  size_t bytes_ = 0;  // of what has been linked so far
};

}  // namespace

GraphProto link(const ModelProto& model) { return Linker(model).run(); }

}  // namespace tenon::onnx
