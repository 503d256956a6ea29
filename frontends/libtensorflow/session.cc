#include "frontends/tensorflow/session.h"

#include <algorithm>

#include "frontends/libtensorflow/devices.h"
#include "frontends/libtensorflow/graph.h"
#include "frontends/libtensorflow/status.h"
#include "frontends/libtensorflow/tensor.h"

struct TF_SessionOptions {
  tenon::ModelOptions model;
  bool is_remote = false;
};

struct TF_Session {
  std::shared_ptr<tenon::capi::GraphState> graph;
  tenon::ModelOptions options;
  // These two change under the graph's mutex.
  std::shared_ptr<tenon::tensorflow::Session> session;  // null once it is closed
  size_t num_operations = 0;                            // that the session knows of
};

namespace tenon::capi {
namespace {

using tensorflow::Session;
using tensorflow::Strings;

ModelOptions model_options(const TF_SessionOptions* options) {
  if (required(options, "the options object").is_remote)
    unimplemented("a session runs in this process: the target must be empty");
  return options->model;
}

// A session outlives the call that loads it, and the mapped file may be overwritten by then.
tensorflow::SavedModel apart_from_file(tensorflow::SavedModel model) {
  const auto bytes = std::make_shared<const std::string>(model.meta_graph_bytes);
  for (std::string_view* view : {&model.graph_bytes, &model.op_list_bytes}) {
    if (!view->empty())
      *view = {bytes->data() + (view->data() - model.meta_graph_bytes.data()), view->size()};
  }
  model.meta_graph_bytes = *bytes;
  const auto graph =
      std::make_shared<tensorflow::GraphDef>(tensorflow::parse_graph_def(model.graph_bytes));
  graph->owner = bytes;
  model.graph = graph;
  return model;
}

// The session, with all that its graph now has.
std::shared_ptr<Session> brought_up_to_date(TF_Session& handle) {
  GraphState& graph = *handle.graph;
  const std::lock_guard lock(graph.mutex);
  if (!handle.session) fail(StatusCode::kCancelled, "the session has been closed");
  if (handle.num_operations != graph.operations.size()) {
    handle.session->extend(graph.snapshot());
    handle.num_operations = graph.operations.size();
  }
  return handle.session;
}

// The tensor's name.
std::string passing_tensor(const GraphState& graph, TF_Output output) {
  operation_in(graph, output);
  const DType dtype = base_dtype(static_cast<DType>(TF_OperationOutputType(output)));
  if (dtype == DType::resource || dtype == DType::variant)
    unimplemented("'", tensor_name(output), "' is a ", name(dtype),
                  ", which cannot be fed or fetched");
  return tensor_name(output);
}

Tensor fed_value(TF_Output feed, const TF_Tensor* tensor) {
  Tensor value = with_context([&] { return cat("the feed '", tensor_name(feed), "'"); },
                              [&] { return to_core(tensor); });
  const DType dtype = base_dtype(static_cast<DType>(TF_OperationOutputType(feed)));
  if (dtype != DType::invalid && dtype != value.dtype())
    invalid("the feed '", tensor_name(feed), "': expected ", name(dtype), ", got ",
            type_string(value));
  return value;
}

}  // namespace
}  // namespace tenon::capi

using namespace tenon;
using namespace tenon::capi;

TF_SessionOptions* TF_NewSessionOptions() {
  return guarded(nullptr, [] { return new TF_SessionOptions; });
}

void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }

void TF_SetTarget(TF_SessionOptions* options, const char* target) {
  options->is_remote = target != nullptr && *target != '\0';
}

void TF_SetConfig(TF_SessionOptions* options, const void* config, size_t length,
                  TF_Status* status) {
  guarded(status,
          [&] { required(options, "the options object").model = read_config(config, length); });
}

TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status) {
  return guarded(status, [&] {
    const ModelOptions chosen = model_options(options);
    auto session = std::make_shared<Session>(std::make_shared<tensorflow::GraphDef>(), chosen);
    return new TF_Session{required(graph, "the graph").state, chosen, std::move(session)};
  });
}

TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                         const TF_Buffer* /*run_options*/, const char* folder,
                                         const char* const* tags, int num_tags, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status) {
  const auto load = [&] {
    const ModelOptions chosen = model_options(options);
    GraphState& state = *required(graph, "the graph").state;
    const std::lock_guard lock(state.mutex);
    if (!state.operations.empty()) invalid("the graph to load it into is not empty");
    if (meta_graph_def != nullptr) expect_empty(meta_graph_def);
    const std::span wanted = array_of(tags, num_tags);
    const tensorflow::SavedModel model =
        apart_from_file(tensorflow::read_saved_model(folder, {wanted.begin(), wanted.end()}));
    auto session = std::make_shared<Session>(model, chosen);
    import_graph(state, model.graph, model.op_list_bytes);
    if (meta_graph_def != nullptr) fill(meta_graph_def, model.meta_graph_bytes);
    return new TF_Session{graph->state, chosen, std::move(session), state.operations.size()};
  };
  return guarded(status, [&] {
    required(folder, "the folder");
    return with_context([&] { return folder; }, load);
  });
}

void TF_CloseSession(TF_Session* session, TF_Status* status) {
  guarded(status, [&] {
    std::shared_ptr<Session> closing;  // freed after the lock, since that may call deallocators
    const std::lock_guard lock(required(session, "the session").graph->mutex);
    closing.swap(session->session);
  });
}

void TF_DeleteSession(TF_Session* session, TF_Status* status) {
  guarded(status, [&] { delete session; });
}

void TF_SessionRun(TF_Session* session, const TF_Buffer* /*run_options*/, const TF_Output* feeds,
                   TF_Tensor* const* values, int num_feeds, const TF_Output* fetches,
                   TF_Tensor** results, int num_fetches, const TF_Operation* const* targets,
                   int num_targets, TF_Buffer* run_metadata, TF_Status* status) {
  guarded(status, [&] {
    std::ranges::fill(array_of(results, num_fetches), nullptr);
    const GraphState& graph = *required(session, "the session").graph;
    if (run_metadata != nullptr) expect_empty(run_metadata);

    Strings feed_names;
    std::vector<Tensor> inputs;
    const std::span tensors = array_of(values, num_feeds);
    for (const TF_Output& feed : array_of(feeds, num_feeds)) {
      std::string name = passing_tensor(graph, feed);
      if (std::ranges::count(feed_names, name) > 0) invalid("'", name, "' is fed twice");
      feed_names.push_back(std::move(name));
      inputs.push_back(fed_value(feed, tensors[inputs.size()]));
    }
    Strings fetch_names;
    for (const TF_Output& fetch : array_of(fetches, num_fetches))
      fetch_names.push_back(passing_tensor(graph, fetch));
    Strings target_names;
    for (const TF_Operation* target : array_of(targets, num_targets))
      target_names.push_back(operation_in(graph, target).def.name);

    const std::shared_ptr<Session> running = brought_up_to_date(*session);
    if (fetch_names.empty() && target_names.empty())
      invalid("there is nothing to fetch, and no target");
    std::vector<OwnedTensor> outputs;
    for (Tensor& output : running->run(feed_names, inputs, fetch_names, target_names))
      outputs.push_back(from_core(std::move(output)));
    for (OwnedTensor& output : outputs) *results++ = output.release();
  });
}

TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status) {
  return guarded(status, [&] { return list_devices(required(session, "the session").options); });
}
