// The shapes of a graph's tensors: what the file declares, or else what the importer's rules give.
#include <algorithm>
#include <set>

#include "frontends/libtensorflow/graph.h"
#include "frontends/libtensorflow/status.h"
#include "frontends/tensorflow/session.h"

namespace tenon::capi {
namespace {

using tensorflow::PartialShape;

PartialShape declared_shape(TF_Output output) {
  // An assignment gives back its variable.
  if (const TF_Operation& assignment = *output.oper;
      assignment.def.op.starts_with("Assign") && !assignment.inputs.empty()) {
    const auto* validates = assignment.def.find<bool>("validate_shape");
    if (validates == nullptr || *validates) output = assignment.inputs[0];
  }
  const tensorflow::NodeDef& node = output.oper->def;
  if (node.op == "VarHandleOp") return {Ints()};
  const auto* shape = node.find<PartialShape>("shape");
  // Before version 22, a Placeholder's empty shape stood for any.
  const bool is_vague = shape != nullptr && shape->dims == Ints() && node.op == "Placeholder" &&
                        output.oper->graph->producer < 22;
  if (shape != nullptr && shape->dims && !is_vague &&
      (node.op.starts_with("Placeholder") || node.op == "VariableV2")) {
    return *shape;
  }
  const auto* shapes = node.find<std::vector<PartialShape>>("_output_shapes");
  if (shapes != nullptr && output.index < std::ssize(*shapes)) return (*shapes)[output.index];
  return {};
}

// The tensors from which `output` follows, and whose values a run may choose.
std::vector<TF_Output> free_inputs(TF_Output output) {
  std::vector<TF_Output> found;
  std::vector<TF_Operation*> pending = {output.oper};
  for (std::set<TF_Operation*> seen; !pending.empty();) {
    TF_Operation* operation = pending.back();
    pending.pop_back();
    if (!seen.insert(operation).second) continue;
    const std::string& op = operation->def.op;
    if (op.starts_with("Placeholder") || op == "VariableV2" || op == "ReadVariableOp") {
      found.push_back({operation, 0});
      continue;
    }
    for (const TF_Output& input : operation->inputs) pending.push_back(input.oper);
    pending.insert(pending.end(), operation->control_inputs.begin(),
                   operation->control_inputs.end());
  }
  return found;
}

PartialShape input_shape(TF_Output input) {
  const bool reads_variable = input.oper->def.op == "ReadVariableOp" && !input.oper->inputs.empty();
  const auto* shape =
      reads_variable ? input.oper->inputs[0].oper->def.find<PartialShape>("shape") : nullptr;
  return shape != nullptr ? *shape : declared_shape(input);
}

PartialShape traced_shape(const GraphState& state, TF_Output output) {
  Graph graph;
  Values inputs;
  SymbolValues ones;
  tensorflow::Query query{.fetches = {{{"output"}, tensor_name(output)}}};
  for (const TF_Output& input : free_inputs(output)) {
    const std::string name = tensor_name(input);
    const PartialShape shape = input_shape(input);
    if (!shape.dims) return {};
    TensorType type{base_dtype(input.oper->output_types.at(0))};
    for (const int64_t size : *shape.dims) {
      const std::string symbol = cat("d", ones.size());
      ones[symbol] = 1;
      type.shape.push_back(size >= 0 ? Dim(size) : Dim::symbol(symbol));
    }
    query.feeds.push_back({tensorflow::to_spec(name, type.dtype, shape), name});
    inputs.push_back(graph.add_input(name, type));
  }
  const Value result =
      tensorflow::Session(state.snapshot()).source(query)->trace(graph, inputs).at(0);
  // Such as which branch is taken, or that a Squeeze of all ones leaves an unknown size alone.
  const auto is_guess = [&](const Guard& guard) {
    return guard.chosen || guard.kind == Guard::kFixed || (!guard.is_implied && !guard.holds(ones));
  };
  if (std::ranges::any_of(graph.guards(), is_guess)) return {};
  Ints dims;
  for (const Extent& extent : to_extents(result.shape())) dims.push_back(extent.size);
  return {dims};
}

PartialShape shape_of(TF_Graph* graph, TF_Output output) {
  GraphState& state = *required(graph, "the graph").state;
  const std::lock_guard lock(state.mutex);
  operation_in(state, output);
  const auto [entry, is_new] = output.oper->shapes.emplace(output.index, declared_shape(output));
  // A list is a scalar to TensorFlow, and a tensor of its elements to the rules.
  if (TF_OperationOutputType(output) == TF_VARIANT) return {Ints()};
  // Whatever stops the trace, such as an op that has no rule, leaves the shape unknown.
  if (is_new && !entry->second.dims)
    entry->second = guarded(nullptr, [&] { return traced_shape(state, output); });
  return entry->second;
}

}  // namespace
}  // namespace tenon::capi

using namespace tenon;
using namespace tenon::capi;

int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status) {
  const std::optional<Ints> dims = guarded(status, [&] { return shape_of(graph, output).dims; });
  return dims ? static_cast<int>(dims->size()) : -1;
}

void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int num_dims,
                            TF_Status* status) {
  guarded(status, [&] {
    const std::optional<Ints> sizes = shape_of(graph, output).dims;
    const int64_t rank = sizes ? std::ssize(*sizes) : -1;
    if (rank != num_dims)
      invalid("'", tensor_name(output), "' has rank ", rank, ", not ", num_dims);
    if (sizes) std::ranges::copy(*sizes, dims);
  });
}
