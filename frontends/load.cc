#include "tenon/load.h"

#include "core/error.h"
#include "core/graph/source.h"
#include "core/graph/text.h"
#include "frontends/mapped_file.h"
#include "frontends/onnx/importer.h"
#include "frontends/read_source.h"

namespace tenon {
namespace {

std::shared_ptr<const Source> parse_source(std::string_view contents, const std::string& path) {
  refuse_common_mistakes(contents);
  if (contents.starts_with(kGraphTextMagic)) return graph_source(parse_graph(contents));
  if (contents.starts_with("PK\3\4")) {
    invalid(
        "this is a ZIP archive, such as a PyTorch checkpoint or an .npz file, not a model; export "
        "it to ONNX");
  }
  return onnx::import_model(contents, path);
}

}  // namespace

std::shared_ptr<const Source> read_source(const std::string& path) {
  return parse_source(MappedFile(path).contents(), path);
}

StatusOr<Model> load(const std::string& path, ModelOptions options) {
  return catching_in(path,
                     [&] { return unwrap(Model::create(read_source(path), std::move(options))); });
}

StatusOr<Model> load(std::span<const std::byte> bytes, ModelOptions options,
                     const std::string& folder) {
  return catching([&] {
    const std::string_view contents(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    // A path that ends in '/' names no file, and has `folder` for its parent.
    const auto source = parse_source(contents, folder.empty() ? "" : folder + "/");
    return unwrap(Model::create(source, std::move(options)));
  });
}

StatusOr<Signature> inspect(const std::string& path) {
  return catching_in(path, [&] { return read_source(path)->signature(); });
}

}  // namespace tenon
