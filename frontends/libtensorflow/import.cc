// Adding a GraphDef to a graph.
#include <algorithm>
#include <new>
#include <set>

#include "frontends/libtensorflow/graph.h"
#include "frontends/libtensorflow/op_outputs.h"
#include "frontends/libtensorflow/status.h"
#include "frontends/tensorflow/nodes.h"
#include "frontends/wire.h"

namespace tenon::capi {

// A node of the GraphDef and one of its outputs, or kControl.
using Port = std::pair<std::string, int>;
constexpr int kControl = -1;

}  // namespace tenon::capi

struct TF_ImportGraphDefOptions {
  std::string prefix;
  std::string default_device;
  bool uniquify_names = false;
  bool uniquify_prefix = false;
  std::map<tenon::capi::Port, TF_Output> mappings;
  std::vector<TF_Operation*> control_inputs;
  std::vector<tenon::capi::Port> returned_outputs;
  std::vector<std::string> returned_operations;
  bool is_incomplete = false;  // a setter failed, and had no status to say so
};

struct TF_ImportGraphDefResults {
  std::vector<TF_Output> outputs;
  std::vector<TF_Operation*> operations;
  std::vector<std::string> unused_names;
  std::vector<const char*> unused_name_pointers;
  std::vector<int> unused_indices;
};

namespace tenon::capi {
namespace {

using tensorflow::GraphDef;
using tensorflow::NodeDef;

// Everything is checked before `commit` changes the graph.
class Import {
 public:
  Import(GraphState& graph, const GraphDef& def, const TF_ImportGraphDefOptions& options)
      : graph_(graph), def_(def), options_(options) {
    if (options.is_incomplete) invalid("one of the options could not be set");
    for (const auto& [port, existing] : options.mappings) {
      if (port.second == kControl) {
        operation_in(graph, existing.oper);
      } else {
        operation_in(graph, existing);
      }
    }
    for (const TF_Operation* existing : options.control_inputs) operation_in(graph, existing);
    for (const auto& [name, bytes] : def.functions) {
      const auto known = graph.functions.find(name);
      if (known != graph.functions.end() && known->second != bytes)
        invalid("the graph has another function named '", name, "'");
    }
    for (const NodeDef& node : def.nodes) add(node);
    rename();
    for (const auto& operation : added_)
      with_context([&] { return describe(operation->def); }, [&] { connect(*operation); });
  }

  std::unique_ptr<TF_ImportGraphDefResults> results() {
    auto results = std::make_unique<TF_ImportGraphDefResults>();
    for (const Port& port : options_.returned_outputs) results->outputs.push_back(resolve(port));
    for (const std::string& name : options_.returned_operations)
      results->operations.push_back(&imported(name));
    for (const auto& [port, existing] : options_.mappings) {
      const auto found = by_old_name_.find(port.first);
      if (found != by_old_name_.end() && port.second < std::ssize(found->second->output_types))
        continue;
      results->unused_names.push_back(port.first);
      results->unused_indices.push_back(port.second);
    }
    for (const std::string& name : results->unused_names)
      results->unused_name_pointers.push_back(name.c_str());
    return results;
  }

  void commit(std::shared_ptr<const void> owner) {
    graph_.owners.push_back(std::move(owner));
    graph_.producer =
        graph_.operations.empty() ? def_.producer : std::min(graph_.producer, def_.producer);
    graph_.functions.insert(def_.functions.begin(), def_.functions.end());
    for (auto& added : added_) {
      TF_Operation* operation = graph_.operations.emplace_back(std::move(added)).get();
      graph_.by_name.emplace(operation->def.name, operation);
      for (int index = 0; const TF_Output& input : operation->inputs)
        input.oper->consumers.push_back({operation, index++});
      for (TF_Operation* input : operation->control_inputs)
        input->control_outputs.push_back(operation);
    }
  }

 private:
  void add(const NodeDef& node) {
    if (node.name.empty() || node.op.empty()) invalid("a node has no name or no op");
    TF_Operation& operation =
        *added_.emplace_back(std::make_unique<TF_Operation>(TF_Operation{&graph_, node}));
    if (!by_old_name_.emplace(node.name, &operation).second)
      invalid("two nodes are named '", node.name, "'");
    if (node.device.empty()) operation.def.device = options_.default_device;
    for (const std::string_view entry : all_bytes(node.bytes, 5))
      operation.attributes.insert(parse_entry(entry));
    if (const auto found = graph_.op_defs.find(node.op); found != graph_.op_defs.end()) {
      operation.op_def = found->second;
      for (const std::string_view declared : all_bytes(operation.op_def, 4)) {
        const std::string_view value = find_bytes(declared, 3);
        if (!value.empty()) operation.attributes.emplace(find_bytes(declared, 1), value);
      }
    }
    const std::optional<tensorflow::DTypes> types = output_types(node);
    operation.is_known = types.has_value();
    operation.output_types = types.value_or(tensorflow::DTypes{DType::invalid});
  }

  void rename() {
    // The names in the graph, and all the scopes that they are in.
    std::set<std::string_view> taken;
    for (const auto& [name, operation] : graph_.by_name) {
      for (size_t end = 0; end != std::string::npos;) {
        end = name.find('/', end + 1);
        taken.insert(name.substr(0, end));
      }
    }
    const auto unique = [&](const std::string& name) {
      std::string candidate = name;
      for (int count = 1;
           taken.contains(candidate) || (count > 1 && by_old_name_.contains(candidate)); ++count)
        candidate = cat(name, "_", count);
      return candidate;
    };
    std::string prefix = options_.prefix;
    if (prefix.ends_with('/')) prefix.pop_back();
    if (!prefix.empty() && options_.uniquify_prefix) prefix = unique(prefix);
    for (const auto& operation : added_) {
      std::string& name = operation->def.name;
      if (!prefix.empty()) {
        name = cat(prefix, "/", name);
      } else if (options_.uniquify_names) {
        name = unique(name);
      }
      if (graph_.by_name.contains(name)) invalid("the graph has a node named '", name, "' already");
    }
  }

  TF_Operation& imported(const std::string& name) const {
    const auto found = by_old_name_.find(name);
    if (found == by_old_name_.end()) invalid("the GraphDef has no node '", name, "'");
    return *found->second;
  }

  TF_Output resolve(const Port& port) {
    if (const auto mapped = options_.mappings.find(port); mapped != options_.mappings.end())
      return mapped->second;
    TF_Operation& operation = imported(port.first);
    if (port.second >= std::ssize(operation.output_types)) {
      if (operation.is_known || port.second > INT16_MAX)
        fail(StatusCode::kOutOfRange, describe(operation.def), " has no output ", port.second);
      operation.output_types.resize(port.second + 1);
    }
    return {&operation, port.second};
  }

  void connect(TF_Operation& operation) {
    std::vector<TF_Operation*>& waits = operation.control_inputs;
    const auto wait_for = [&](TF_Operation* other) {
      if (std::ranges::find(waits, other) == waits.end()) waits.push_back(other);
    };
    bool is_root = true;
    for (const std::string& text : operation.def.inputs) {
      const tensorflow::Reference reference(text);
      const Port port = {reference.node, reference.is_control ? kControl : reference.index};
      is_root &= options_.mappings.contains(port);
      if (reference.is_control) {
        wait_for(resolve(port).oper);
      } else {
        operation.inputs.push_back(resolve(port));
      }
    }
    if (is_root) std::ranges::for_each(options_.control_inputs, wait_for);

    tensorflow::Strings& names = operation.def.inputs;
    names.clear();
    for (const TF_Output& input : operation.inputs)
      names.push_back(input.index == 0 ? input.oper->def.name : tensor_name(input));
    for (const TF_Operation* input : waits) names.push_back("^" + input->def.name);
  }

  GraphState& graph_;
  const GraphDef& def_;
  const TF_ImportGraphDefOptions& options_;
  std::vector<std::unique_ptr<TF_Operation>> added_;
  std::unordered_map<std::string_view, TF_Operation*> by_old_name_;
};

std::unique_ptr<TF_ImportGraphDefResults> import_buffer(TF_Graph* graph, const TF_Buffer* buffer,
                                                        const TF_ImportGraphDefOptions* options) {
  GraphState& state = *required(graph, "the graph").state;
  const auto* data = static_cast<const char*>(required(buffer, "the buffer").data);
  const auto bytes = std::make_shared<const std::string>(data, data + buffer->length);
  const GraphDef def =
      parse_argument("GraphDef", [&] { return tensorflow::parse_graph_def(*bytes); });
  const std::lock_guard lock(state.mutex);
  Import pending(state, def, required(options, "the options object"));
  auto results = pending.results();
  pending.commit(bytes);
  return results;
}

template <typename Change>
void set_option(TF_ImportGraphDefOptions* options, const Change& change) {
  TF_Status status;
  guarded(&status, change);
  options->is_incomplete |= status.code != TF_OK;
}

template <typename T>
void lend(std::vector<T>& items, int* count, T** first) {
  *count = static_cast<int>(items.size());
  *first = items.data();
}

}  // namespace

void import_graph(GraphState& graph, const std::shared_ptr<const GraphDef>& def,
                  std::string_view op_list) {
  graph.owners.push_back(def);
  parsing("an OpList", [&] {
    for (const std::string_view op : all_bytes(op_list, 1))
      graph.op_defs.emplace(find_bytes(op, 1), op);
    const TF_ImportGraphDefOptions as_they_are;
    Import(graph, *def, as_they_are).commit(def);
  });
}

}  // namespace tenon::capi

using namespace tenon;
using namespace tenon::capi;

TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions() {
  return new (std::nothrow) TF_ImportGraphDefOptions;
}
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options) { delete options; }

void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix) {
  set_option(options, [&] { options->prefix = prefix; });
}

void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options,
                                              const char* device) {
  set_option(options, [&] { options->default_device = device; });
}

void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options, unsigned char on) {
  options->uniquify_names = on != 0;
}

void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options,
                                               unsigned char on) {
  options->uniquify_prefix = on != 0;
}

void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name,
                                             int index, TF_Output existing) {
  set_option(options, [&] { options->mappings[{name, index}] = existing; });
}

void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions* options,
                                                    const char* name, TF_Operation* existing) {
  TF_ImportGraphDefOptionsAddInputMapping(options, name, kControl, {existing, kControl});
}

void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions* options,
                                                  TF_Operation* existing) {
  set_option(options, [&] { options->control_inputs.push_back(existing); });
}

void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name,
                                             int index) {
  set_option(options, [&] { options->returned_outputs.emplace_back(name, index); });
}

void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options,
                                                const char* name) {
  set_option(options, [&] { options->returned_operations.emplace_back(name); });
}

int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options) {
  return static_cast<int>(options->returned_outputs.size());
}

int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options) {
  return static_cast<int>(options->returned_operations.size());
}

void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status) {
  guarded(status, [&] { import_buffer(graph, graph_def, options); });
}

void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options,
                                             TF_Output* outputs, int num_outputs,
                                             TF_Status* status) {
  guarded(status, [&] {
    const size_t wanted = required(options, "the options object").returned_outputs.size();
    if (array_of(outputs, num_outputs).size() != wanted)
      invalid("the options ask for ", wanted, " outputs, not ", num_outputs);
    std::ranges::copy(import_buffer(graph, graph_def, options)->outputs, outputs);
  });
}

TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph,
                                                            const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status) {
  return guarded(status, [&] { return import_buffer(graph, graph_def, options).release(); });
}

void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count,
                                           TF_Output** outputs) {
  lend(results->outputs, count, outputs);
}

void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count,
                                              TF_Operation*** operations) {
  lend(results->operations, count, operations);
}

void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results,
                                                        int* count, const char*** names,
                                                        int** indices) {
  lend(results->unused_name_pointers, count, names);
  lend(results->unused_indices, count, indices);
}

void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results) { delete results; }
