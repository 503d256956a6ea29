// The ONNX importer. It absorbs opset versions, so that nothing behind it knows of ONNX.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/graph/source.h"

namespace tenon::onnx {

// `bytes` are those of the file at `path`, and are not needed afterwards. The path
// is empty, or ends in '/', for a model that has no file.
std::shared_ptr<const Source> import_model(std::string_view bytes, const std::string& path);

}  // namespace tenon::onnx
