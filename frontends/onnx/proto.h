// The parts of ONNX's messages that the importer uses, read straight from the wire format.
// Tensors are copied, so nothing points into the file. Bad input throws Error.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tenon/signature.h"
#include "tenon/tensor.h"

namespace tenon::onnx {

inline constexpr int kNewestOpset = 27;

struct GraphProto;
using GraphAttribute = std::shared_ptr<const GraphProto>;
using Strings = std::vector<std::string>;

// An attribute of a kind that no rule reads, such as a list of graphs.
struct OtherAttribute {};

// Inside a function: the value of one of the caller's attributes.
struct AttributeReference {
  std::string name;
};

// A sparse tensor is made dense. A type is a TensorSpec without a name.
using Attribute =
    std::variant<OtherAttribute, int64_t, double, std::string, Tensor, Ints, std::vector<double>,
                 Strings, GraphAttribute, TensorSpec, AttributeReference>;
using Attributes = std::map<std::string, Attribute>;

// Versions by domain. ONNX's own domain is "".
using Opsets = std::map<std::string, int64_t>;

struct NodeProto {
  std::string name;
  std::string op;  // with its domain in front, unless that is ONNX's own
  std::string domain;
  std::string overload;
  int64_t opset = 0;  // of its domain; 0 if that is not imported
  Strings inputs;
  Strings outputs;
  Attributes attributes;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::map<std::string, Tensor> initializers;
  // The element type of one that has no counterpart, such as a map, is `invalid`.
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  // The values of enclosing graphs that it reads, at any depth. Linking finds them.
  Strings captures;
};

struct FunctionProto {
  Opsets opsets;
  Attributes defaults;
  GraphProto body;  // whose inputs and outputs have only names
};

struct ModelProto {
  int64_t ir_version = 0;
  Opsets opsets;
  std::map<std::string, std::string> metadata;
  GraphProto graph;
  // By op and overload.
  std::map<std::pair<std::string, std::string>, FunctionProto> functions;
};

// External data is looked for beside `path`.
ModelProto parse_model(std::string_view bytes, const std::string& path);

// A TensorProto, SequenceProto or OptionalProto, as `spec` says. No value gives an empty Tensor.
Tensor parse_value(std::string_view bytes, TensorSpec spec, const std::string& path);

// Such as "node 'conv1' (Conv)".
std::string describe(const NodeProto& node);

}  // namespace tenon::onnx
