#include "frontends/libtensorflow/graph.h"

#include <protozero/pbf_writer.hpp>

#include "frontends/libtensorflow/status.h"

namespace tenon::capi {
namespace {

void add_bytes(protozero::pbf_writer& message, uint32_t field, std::string_view bytes) {
  message.add_bytes(field, bytes.data(), bytes.size());
}

std::string version_def_of(const GraphState& graph) {
  std::string bytes;
  if (graph.producer != 0) protozero::pbf_writer(bytes).add_int64(1, graph.producer);
  return bytes;
}

}  // namespace

std::shared_ptr<const tensorflow::GraphDef> GraphState::snapshot() const {
  auto def = std::make_shared<tensorflow::GraphDef>();
  for (const auto& operation : operations) def->nodes.push_back(operation->def);
  def->functions = functions;
  def->producer = producer;
  def->owner = std::make_shared<std::vector<std::shared_ptr<const void>>>(owners);
  return def;
}

const TF_Operation& operation_in(const GraphState& graph, const TF_Operation* operation) {
  if (operation == nullptr) invalid("an operation is null: was its name found in the graph?");
  if (operation->graph != &graph) invalid(describe(operation->def), " is of another graph");
  return *operation;
}

const TF_Operation& operation_in(const GraphState& graph, TF_Output output) {
  const TF_Operation& operation = operation_in(graph, output.oper);
  if (output.index < 0 ||
      (operation.is_known && output.index >= std::ssize(operation.output_types))) {
    fail(StatusCode::kOutOfRange, describe(operation.def), " has no output ", output.index,
         "; it has ", operation.output_types.size());
  }
  return operation;
}

std::string tensor_name(TF_Output output) { return cat(output.oper->def.name, ":", output.index); }

std::string serialise(const TF_Operation& operation) {
  std::string bytes;
  protozero::pbf_writer node(bytes);
  node.add_string(1, operation.def.name);
  node.add_string(2, operation.def.op);
  for (const std::string& input : operation.def.inputs) node.add_string(3, input);
  if (!operation.def.device.empty()) node.add_string(4, operation.def.device);
  for (const auto& [name, value] : operation.attributes) {
    protozero::pbf_writer entry(node, 5);
    entry.add_string(1, name);
    add_bytes(entry, 2, value);
  }
  return bytes;
}

}  // namespace tenon::capi

using namespace tenon;
using namespace tenon::capi;

TF_Graph* TF_NewGraph() {
  return guarded(nullptr, [] { return new TF_Graph; });
}

void TF_DeleteGraph(TF_Graph* graph) { delete graph; }

TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name) {
  const std::lock_guard lock(graph->state->mutex);
  const auto found = graph->state->by_name.find(name);
  return found != graph->state->by_name.end() ? found->second : nullptr;
}

TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position) {
  const std::lock_guard lock(graph->state->mutex);
  const auto& operations = graph->state->operations;
  return *position < operations.size() ? operations[(*position)++].get() : nullptr;
}

int TF_GraphNumFunctions(TF_Graph* graph) {
  const std::lock_guard lock(graph->state->mutex);
  return static_cast<int>(graph->state->functions.size());
}

void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status) {
  guarded(status, [&] {
    GraphState& state = *required(graph, "the graph").state;
    const std::lock_guard lock(state.mutex);
    std::string bytes;
    protozero::pbf_writer message(bytes);
    for (const auto& operation : state.operations) message.add_message(1, serialise(*operation));
    for (protozero::pbf_writer library(message, 2); const auto& [name, function] : state.functions)
      add_bytes(library, 1, function);
    message.add_message(4, version_def_of(state));
    fill(graph_def, bytes);
  });
}

void TF_GraphVersions(TF_Graph* graph, TF_Buffer* version_def, TF_Status* status) {
  guarded(status, [&] {
    GraphState& state = *required(graph, "the graph").state;
    const std::lock_guard lock(state.mutex);
    fill(version_def, version_def_of(state));
  });
}

void TF_GraphGetOpDef(TF_Graph* graph, const char* op, TF_Buffer* op_def, TF_Status* status) {
  guarded(status, [&] {
    GraphState& state = *required(graph, "the graph").state;
    const std::lock_guard lock(state.mutex);
    const auto found = state.op_defs.find(op);
    if (found == state.op_defs.end())
      fail(StatusCode::kNotFound, "no SavedModel in this graph declares the op '", op, "'");
    fill(op_def, found->second);
  });
}
