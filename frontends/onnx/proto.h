// The parts of ONNX's messages that the importer uses, read straight from the wire format.
// Tensors are copied, so nothing points into the file. Bad input throws Error.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tenon/signature.h"
#include "tenon/tensor.h"

namespace tenon::onnx {

// An attribute of a kind that no rule reads, such as a graph.
struct OtherAttribute {};

using Attribute =
    std::variant<OtherAttribute, int64_t, double, std::string, Tensor, Ints, std::vector<double>>;

struct NodeProto {
  std::string name;
  std::string op;  // with its domain in front, unless that is ONNX's own
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute> attributes;
};

struct ModelProto {
  int64_t ir_version = 0;
  int64_t opset = 0;  // of ONNX's own domain; 0 if the model does not import it
  std::map<std::string, std::string> metadata;
  std::vector<NodeProto> nodes;
  std::map<std::string, Tensor> initializers;
  // The type of one that is no tensor, such as a sequence, is `invalid`.
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  // What the file uses that cannot be read, such as "sparse initializers".
  std::vector<std::string> unsupported;
};

// External data is looked for beside `path`.
ModelProto parse_model(std::string_view bytes, const std::string& path);

}  // namespace tenon::onnx
