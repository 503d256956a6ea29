#include "tenon/load.h"

#include <filesystem>
#include <optional>

#include "core/error.h"
#include "core/fork_guard.h"
#include "core/graph/source.h"
#include "core/graph/text.h"
#include "core/memory_budget.h"
#include "frontends/mapped_file.h"
#include "frontends/onnx/importer.h"
#include "frontends/read_source.h"
#include "frontends/tensorflow/importer.h"
#include "frontends/tensorflow/saved_model.h"
#include "frontends/weight_loans.h"

namespace tenon {
namespace {

namespace fs = std::filesystem;

// If the path is a folder, or the graph of the SavedModel in one.
std::optional<std::string> saved_model_folder(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) return path;
  if (path.filename() != tensorflow::kSavedModelFile ||
      !tensorflow::is_saved_model(MappedFile(path).contents()))
    return std::nullopt;
  return path.has_parent_path() ? path.parent_path() : ".";
}

std::shared_ptr<const Source> parse_source(std::string_view contents, const std::string& path,
                                           const ModelPart& part, WeightLoans* loans) {
  refuse_common_mistakes(contents);
  tensorflow::refuse_other_formats(contents);
  if (tensorflow::is_graph_def(contents)) return tensorflow::import_graph_def(contents, path, part);
  if (tensorflow::is_saved_model(contents))
    invalid("this is the saved_model.pb of a SavedModel; load the folder that it belongs in");
  if (contents.starts_with("PK\3\4")) {
    invalid(
        "this is a ZIP archive, such as a PyTorch checkpoint or an .npz file, not a model; export "
        "it to ONNX");
  }
  if (part != ModelPart())
    invalid("only TensorFlow's models take a signature, tags, or the names of tensors");
  if (contents.starts_with(kGraphTextMagic)) return graph_source(parse_graph(contents));
  return onnx::import_model(contents, path, loans);
}

Model create_model(const std::shared_ptr<const Source>& source, ModelOptions options) {
  tensorflow::turn_variables_into_weights(*source);
  const bool was_set = options.jit_compile.has_value();
  options = tensorflow::completed_options(*source, std::move(options));
  const auto create = [&] { return unwrap(Model::create(source, options)); };
  if (was_set || !options.jit_compile) return create();
  return with_context([] { return "compiled, as the graph asks"; }, create);
}

Model load_contents(std::string_view contents, const std::string& path, const ModelPart& part,
                    ModelOptions options, WeightLoans& loans) {
  Model model = create_model(parse_source(contents, path, part, &loans), std::move(options));
  loans.end();
  return model;
}

}  // namespace

std::shared_ptr<const Source> read_source(const std::string& path, const ModelPart& part) {
  if (const auto folder = saved_model_folder(path))
    return tensorflow::import_saved_model(*folder, part);
  return parse_source(MappedFile(path).contents(), path, part, nullptr);
}

StatusOr<Model> load(const std::string& path, ModelOptions options, const ModelPart& part) {
  return catching_in(path, [&] {
    const ForkGuard guard;
    const LoadScope loading(options.memory_limit);
    if (const auto folder = saved_model_folder(path))
      return create_model(tensorflow::import_saved_model(*folder, part), std::move(options));
    WeightLoans loans;
    return load_contents(loans.map(path), path, part, std::move(options), loans);
  });
}

StatusOr<Model> load(std::span<const std::byte> bytes, ModelOptions options,
                     const std::string& folder, const ModelPart& part) {
  return catching([&] {
    const ForkGuard guard;
    const LoadScope loading(options.memory_limit);
    const std::string_view contents(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    WeightLoans loans;
    // A path that ends in '/' names no file, and has `folder` for its parent.
    return load_contents(contents, folder.empty() ? "" : folder + "/", part, std::move(options),
                         loans);
  });
}

StatusOr<Signature> inspect(const std::string& path, const ModelPart& part) {
  return catching_in(path, [&] {
    const ForkGuard guard;
    const LoadScope loading;
    if (const auto folder = saved_model_folder(path))
      return tensorflow::inspect_saved_model(*folder, part);
    WeightLoans loans;
    const std::string_view contents = loans.map(path);
    if (tensorflow::is_graph_def(contents)) return tensorflow::inspect_graph_def(contents, part);
    return parse_source(contents, path, part, &loans)->signature();
  });
}

}  // namespace tenon
