// Graphs and their operations.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "frontends/tensorflow/proto.h"
#include "tensorflow/c/c_api.h"

namespace tenon::capi {

// A graph only grows. Its views are of bytes that `owners` keep.
struct GraphState {
  // The graph as it is now, for a session. It shares the nodes' tensors.
  std::shared_ptr<const tensorflow::GraphDef> snapshot() const;

  std::mutex mutex;  // held around any use of the rest
  std::vector<std::unique_ptr<TF_Operation>> operations;
  std::unordered_map<std::string_view, TF_Operation*> by_name;
  std::map<std::string, std::string_view> functions;
  std::map<std::string, std::string_view> op_defs;
  int64_t producer = 0;
  std::vector<std::shared_ptr<const void>> owners;
};

// Adds all of the nodes and functions, as they are named, or none. `op_list` may be empty.
void import_graph(GraphState& graph, const std::shared_ptr<const tensorflow::GraphDef>& def,
                  std::string_view op_list);

// Both throw unless the thing is there, and of this graph.
const TF_Operation& operation_in(const GraphState& graph, const TF_Operation* operation);
const TF_Operation& operation_in(const GraphState& graph, TF_Output output);

// Such as "conv1:0".
std::string tensor_name(TF_Output output);

// The operation's NodeDef.
std::string serialise(const TF_Operation& operation);

}  // namespace tenon::capi

struct TF_Graph {
  std::shared_ptr<tenon::capi::GraphState> state = std::make_shared<tenon::capi::GraphState>();
};

struct TF_Operation {
  const tenon::capi::GraphState* graph;
  // With the names that it has in this graph, which `def.bytes` may lack.
  tenon::tensorflow::NodeDef def;
  // Serialised, with the defaults of `op_def`.
  std::map<std::string, std::string_view> attributes;
  std::string_view op_def;  // empty unless a SavedModel declares the op
  // An op that is not known has as many outputs as the graph uses, and at least one.
  tenon::tensorflow::DTypes output_types;
  bool is_known = false;
  std::vector<TF_Output> inputs;
  std::vector<TF_Input> consumers;  // of any output
  std::vector<TF_Operation*> control_inputs;
  std::vector<TF_Operation*> control_outputs;
  // Of the outputs that have been asked about.
  std::map<int, tenon::tensorflow::PartialShape> shapes;
};
