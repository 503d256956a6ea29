#include "frontends/tensorflow/saved_model.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "frontends/mapped_file.h"
#include "frontends/wire.h"

namespace tenon::tensorflow {
namespace {

namespace fs = std::filesystem;
using Entries = std::map<std::string, std::string_view>;

constexpr const char* kInitSignature = "__saved_model_init_op";

Entries entries(std::string_view message, uint32_t field) {
  Entries found;
  for (const std::string_view entry : all_bytes(message, field)) found.insert(parse_entry(entry));
  return found;
}

std::set<std::string> tags_of(std::string_view meta_graph) {
  std::set<std::string> tags;
  for (const std::string_view tag : all_bytes(find_bytes(meta_graph, 1), 4)) tags.emplace(tag);
  return tags;
}

std::string_view pick_meta_graph(std::string_view bytes, const Strings& tags) {
  const std::vector<std::string_view> all = all_bytes(bytes, 2);
  if (all.empty()) fail(StatusCode::kDataLoss, "it has no graph");
  if (tags.empty() && all.size() == 1) return all[0];
  std::set<std::string> wanted(tags.begin(), tags.end());
  if (wanted.empty()) wanted = {"serve"};
  const auto found = std::ranges::find(all, wanted, tags_of);
  if (found != all.end()) return *found;
  fail(StatusCode::kNotFound, "no graph has the tags {", join(wanted), "}; it has ",
       join(all, [](std::string_view graph) { return cat("{", join(tags_of(graph)), "}"); }));
}

// One that is sparse or composite has no name in the graph.
std::vector<TensorInfo> tensor_infos(const Entries& infos) {
  std::vector<TensorInfo> result;
  for (const auto& [name, bytes] : infos) {
    const auto dtype = static_cast<DType>(find_integer(bytes, 2));
    const PartialShape shape =
        all_bytes(bytes, 3).empty() ? PartialShape() : parse_shape(find_bytes(bytes, 3));
    result.push_back({to_spec(name, dtype, shape), std::string(find_bytes(bytes, 1))});
  }
  return result;
}

SignatureDef parse_signature(std::string_view bytes) {
  SignatureDef signature{tensor_infos(entries(bytes, 1)), tensor_infos(entries(bytes, 2))};
  const Entries defaults = entries(bytes, 4);
  for (TensorInfo& input : signature.inputs) {
    const auto found = defaults.find(input.spec.name);
    if (found != defaults.end()) input.default_value = parse_tensor(found->second);
  }
  return signature;
}

// TensorFlow 1 kept the init op and the assets in collections.
void read_init(std::string_view meta_graph, SavedModel& model) {
  Entries collections = entries(meta_graph, 4);
  for (const char* name : {"legacy_init_op", "saved_model_main_op"}) {
    const std::string_view node = find_bytes(find_bytes(collections[name], 1), 1);
    if (!node.empty()) model.init_op = node;
  }
  if (const auto init = model.signatures.extract(kInitSignature)) {
    for (const TensorInfo& output : init.mapped().outputs) model.init_op = output.tensor;
  }

  std::vector<std::string_view> assets = all_bytes(meta_graph, 6);
  for (const std::string_view any : all_bytes(find_bytes(collections["saved_model_assets"], 5), 1))
    assets.push_back(find_bytes(any, 2));
  for (const std::string_view asset : assets) {
    const fs::path file = find_bytes(asset, 2);
    if (file.is_absolute() || std::count(file.begin(), file.end(), "..") > 0)
      invalid("the asset '", file.string(), "' is not inside the folder 'assets'");
    model.assets[std::string(find_bytes(find_bytes(asset, 1), 1))] =
        fs::absolute(model.folder) / "assets" / file;
  }
}

void expect_saved_model(const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder / kSavedModelFile, error)) return;
  if (!fs::exists(folder, error)) fail(StatusCode::kNotFound, "there is no such folder");
  if (fs::exists(folder / "saved_model.pbtxt", error))
    unimplemented("this SavedModel is in text form; save it again without as_text");
  if (fs::exists(folder / "saved_model.cpb", error)) {
    unimplemented(
        "this SavedModel is in chunks; save it again without experimental_image_format, with its "
        "weights in variables");
  }
  for (const fs::directory_entry& inner : fs::directory_iterator(folder, error)) {
    if (fs::exists(inner.path() / kSavedModelFile, error))
      invalid("this is a folder with no saved_model.pb, but ", inner.path().string(), " has one");
  }
  invalid("this is a folder with no saved_model.pb, so it is not a SavedModel");
}

}  // namespace

SavedModel read_saved_model(const std::string& folder, const Strings& tags) {
  expect_saved_model(folder);
  const auto read = [&] {
    const auto file = std::make_shared<MappedFile>(fs::path(folder) / kSavedModelFile);
    refuse_common_mistakes(file->contents());
    const std::string_view meta_graph = pick_meta_graph(file->contents(), tags);
    const std::string_view info = find_bytes(meta_graph, 1);
    SavedModel model{.folder = folder,
                     .meta_graph_bytes = meta_graph,
                     .graph_bytes = find_bytes(meta_graph, 2),
                     .op_list_bytes = find_bytes(info, 2),
                     .version = std::string(find_bytes(info, 5)),
                     .restore_op = std::string(find_bytes(find_bytes(meta_graph, 3), 3))};
    const auto graph = std::make_shared<GraphDef>(parse_graph_def(model.graph_bytes));
    graph->owner = file;
    model.graph = graph;
    for (const auto& [name, bytes] : entries(meta_graph, 5))
      model.signatures[name] = parse_signature(bytes);
    read_init(meta_graph, model);
    return model;
  };
  return with_context([] { return kSavedModelFile; },
                      [&] { return parsing("a SavedModel", read); });
}

}  // namespace tenon::tensorflow
