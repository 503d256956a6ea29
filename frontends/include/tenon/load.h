// Loads models from files.
#pragma once

#include <string>

#include "tenon/model.h"

namespace tenon {

// Reads an ONNX model or a graph in Tenon's text form, told apart by content, and makes it ready to
// run. The file is not needed afterwards.
StatusOr<Model> load(const std::string& path, ModelOptions options = {});

// What the file declares. It needs no device, and works for a model with unsupported ops.
StatusOr<Signature> inspect(const std::string& path);

}  // namespace tenon
