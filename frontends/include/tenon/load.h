// Loads models from files.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "tenon/model.h"

namespace tenon {

// Which part of a TensorFlow model to load.
struct ModelPart {
  friend bool operator==(const ModelPart&, const ModelPart&) = default;

  // Of a SavedModel. By default the only one, or else "serving_default" and {"serve"}.
  std::string signature;
  std::vector<std::string> tags;
  // Tensors of the graph, such as "dense/Relu" or "split:1". The Placeholders that the fetches need
  // are fed too. By default a GraphDef's fetches are the nodes that no other reads.
  std::vector<std::string> feeds;
  std::vector<std::string> fetches;
};

// Reads an ONNX model, a SavedModel's folder, a frozen GraphDef or a graph in Tenon's text form,
// told apart by content, and makes it ready to run. The files are not needed afterwards.
StatusOr<Model> load(const std::string& path, ModelOptions options = {},
                     const ModelPart& part = {});

// The same for a model in memory, which is not needed afterwards either. A model with external data
// is refused unless `folder` says where that is.
StatusOr<Model> load(std::span<const std::byte> bytes, ModelOptions options = {},
                     const std::string& folder = "", const ModelPart& part = {});

// What the file declares. It needs no device, and works for a model with unsupported ops.
StatusOr<Signature> inspect(const std::string& path, const ModelPart& part = {});

}  // namespace tenon
