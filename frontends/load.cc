#include "tenon/load.h"

#include "core/error.h"
#include "core/graph/source.h"
#include "core/graph/text.h"
#include "frontends/mapped_file.h"
#include "frontends/onnx/importer.h"

namespace tenon {
namespace {

std::shared_ptr<const Source> read_source(const std::string& path) {
  const MappedFile file(path);
  refuse_common_mistakes(file.contents());
  if (file.contents().starts_with(kGraphTextMagic))
    return graph_source(parse_graph(file.contents()));
  if (file.contents().starts_with("PK\3\4")) {
    invalid(
        "this is a ZIP archive, such as a PyTorch checkpoint or an .npz file, not a model; export "
        "it to ONNX");
  }
  return onnx::import_model(file.contents(), path);
}

}  // namespace

StatusOr<Model> load(const std::string& path, ModelOptions options) {
  return catching_in(path, [&] {
    const std::shared_ptr<const Source> source = read_source(path);
    return unwrap(Model::create(source, std::move(options)));
  });
}

StatusOr<Signature> inspect(const std::string& path) {
  return catching_in(path, [&] { return read_source(path)->signature(); });
}

}  // namespace tenon
