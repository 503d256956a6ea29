// Loads models from files.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "tenon/model.h"

namespace tenon {

// Reads an ONNX model or a graph in Tenon's text form, told apart by content, and makes it ready to
// run. The file is not needed afterwards.
StatusOr<Model> load(const std::string& path, ModelOptions options = {});

// The same for a model in memory, which is not needed afterwards either. A model with external data
// is refused unless `folder` says where that is.
StatusOr<Model> load(std::span<const std::byte> bytes, ModelOptions options = {},
                     const std::string& folder = "");

// What the file declares. It needs no device, and works for a model with unsupported ops.
StatusOr<Signature> inspect(const std::string& path);

}  // namespace tenon
