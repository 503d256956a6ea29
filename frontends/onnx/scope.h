// One import of one ONNX graph: the values that its names stand for.
#pragma once

#include <string>
#include <unordered_map>

#include "core/graph/graph.h"
#include "frontends/onnx/proto.h"

namespace tenon::onnx {

class Scope {
 public:
  // Names that `proto` does not define are looked for in `outer`.
  Scope(Graph& graph, const GraphProto& proto, std::string prefix = "", Scope* outer = nullptr)
      : graph_(graph), proto_(proto), prefix_(std::move(prefix)), outer_(outer) {}

  Graph& graph() const { return graph_; }
  // Sets its keys apart from those of the other scopes in the graph.
  const std::string& prefix() const { return prefix_; }

  void define(const std::string& name, Value value) { values_[name] = value; }
  // By position.
  void define_inputs(const Values& arguments);
  // Throws if nothing defines it.
  Value find(const std::string& name);

  // Returns the outputs.
  Values import_nodes();

 private:
  void import_node(const NodeProto& proto);

  Graph& graph_;
  const GraphProto& proto_;
  std::string prefix_;
  Scope* outer_;
  std::unordered_map<std::string, Value> values_;
};

// Inputs at the end may be left to their initializers.
bool takes_arguments(const GraphProto& graph, size_t count);

// Null unless a plugin defines the op.
const OpDef* plugin_op(const std::string& name);

}  // namespace tenon::onnx
