#include "frontends/tensorflow/importer.h"

#include <algorithm>

#include "core/nearest.h"
#include "frontends/tensorflow/part_source.h"

namespace tenon::tensorflow {
namespace {

constexpr const char* kDefaultSignature = "serving_default";

std::vector<TensorInfo> named_tensors(const Strings& names) {
  std::vector<TensorInfo> tensors;
  for (const std::string& name : names) tensors.push_back({{name}, name});
  return tensors;
}

// With the Placeholders that it needs besides.
Query tensor_query(const std::shared_ptr<const GraphDef>& graph, Query query) {
  Linker linker(graph);
  for (TensorInfo& feed : open_feeds(linker, query)) query.feeds.push_back(std::move(feed));
  return query;
}

Query graph_query(const std::shared_ptr<const GraphDef>& graph, const ModelPart& part) {
  if (!part.signature.empty() || !part.tags.empty())
    invalid("this is a GraphDef, which has no signatures or tags; name its outputs instead");
  Query query{
      .feeds = named_tensors(part.feeds),
      .fetches = part.fetches.empty() ? default_fetches(*graph) : named_tensors(part.fetches),
      .metadata = {{"format", cat("TensorFlow GraphDef, version ", graph->producer)}}};
  if (query.fetches.empty()) invalid("no node of the graph is plainly an output, so name some");
  return tensor_query(graph, std::move(query));
}

void expect_output(const GraphDef& graph, const SignatureDef& signature, const std::string& name) {
  Strings names;
  for (const TensorInfo& output : signature.outputs) names.push_back(output.spec.name);
  if (std::ranges::count(names, name) > 0) return;
  for (const NodeDef& node : graph.nodes) names.push_back(node.name);
  const std::string node = Reference(name).node;
  if (std::ranges::count(names, node) > 0) return;
  fail(StatusCode::kNotFound, "the signature has no output and the graph has no node '", node, "'",
       did_you_mean(node, names));
}

Query saved_model_query(const SavedModel& model, const ModelPart& part) {
  const auto name_of = [](const auto& entry) { return entry.first; };
  const std::string names = join(model.signatures, name_of);
  Query query{.feeds = named_tensors(part.feeds),
              .fetches = named_tensors(part.fetches),
              .metadata = {{"format", "TensorFlow SavedModel"},
                           {"producer", cat("TensorFlow ", model.version)},
                           {"signatures", names}}};
  if (!part.fetches.empty() && (!part.feeds.empty() || model.signatures.empty()))
    return tensor_query(model.graph, std::move(query));
  if (!part.feeds.empty()) invalid("with feeds that are named, name the fetches too");
  if (model.signatures.empty()) {
    invalid(
        "the SavedModel has no signature; save it with Keras's model.export(folder), or with "
        "tf.saved_model.save(module, folder, signatures=function)");
  }

  const bool is_only = part.signature.empty() && model.signatures.size() == 1;
  const std::string wanted = part.signature.empty() ? kDefaultSignature : part.signature;
  const auto found = is_only ? model.signatures.begin() : model.signatures.find(wanted);
  if (found == model.signatures.end()) {
    fail(StatusCode::kNotFound, "there is no signature '", wanted, "'",
         did_you_mean(wanted, model.signatures, name_of), "; the model has ", names);
  }
  const SignatureDef& signature = found->second;
  query.metadata["signature"] = found->first;
  query.feeds = signature.inputs;
  if (part.fetches.empty()) {
    query.fetches = signature.outputs;
    return query;
  }
  for (const std::string& name : part.fetches) expect_output(*model.graph, signature, name);
  for (TensorInfo& fetch : query.fetches) {
    for (const TensorInfo& output : signature.outputs) {
      if (output.spec.name == fetch.spec.name) fetch = output;
    }
  }
  return query;
}

Signature signature_of(const std::shared_ptr<const GraphDef>& graph, const Query& query,
                       const std::string& init_op = "") {
  Linker linker(graph);
  Signature signature = Part(linker, query).signature;
  signature.metadata = query.metadata;
  if (init_op.empty()) return signature;
  const Part init(linker, {.targets = {init_op}});
  for (const auto& [op, count] : init.signature.op_counts) signature.op_counts[op] += count;
  return signature;
}

}  // namespace

std::shared_ptr<const Source> import_graph_def(std::string_view bytes, const std::string& path,
                                               const ModelPart& part) {
  const auto graph = std::make_shared<const GraphDef>(parse_graph_def(bytes));
  Session session(graph);
  session.confine_to(path);
  return session.source(graph_query(graph, part));
}

std::shared_ptr<const Source> import_saved_model(const std::string& folder, const ModelPart& part) {
  const SavedModel model = read_saved_model(folder, part.tags);
  const Query query = saved_model_query(model, part);
  return Session(model).source(query);
}

Signature inspect_graph_def(std::string_view bytes, const ModelPart& part) {
  const auto graph = std::make_shared<const GraphDef>(parse_graph_def(bytes));
  return signature_of(graph, graph_query(graph, part));
}

Signature inspect_saved_model(const std::string& folder, const ModelPart& part) {
  const SavedModel model = read_saved_model(folder, part.tags);
  return signature_of(model.graph, saved_model_query(model, part), model.init_op);
}

ModelOptions completed_options(const Source& source, ModelOptions options) {
  const auto* const ours = dynamic_cast<const PartSource*>(&source);
  return ours != nullptr ? ours->completed(std::move(options)) : options;
}

void turn_variables_into_weights(const Source& source) {
  if (const auto* const ours = dynamic_cast<const PartSource*>(&source)) ours->make_weights();
}

std::vector<std::string> supported_ops() {
  std::vector<std::string> names;
  for (const auto& [name, rule] : all_rules()) names.push_back(name);
  return names;
}

}  // namespace tenon::tensorflow
