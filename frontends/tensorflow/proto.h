// TensorFlow's graph messages, as plain structs. Parsers throw DATA_LOSS for damaged bytes.
//
// Large parts stay as views of the bytes that were parsed, and are decoded when they are needed.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tenon/signature.h"
#include "tenon/tensor.h"

namespace tenon::tensorflow {

using Strings = std::vector<std::string>;
using Reals = std::vector<double>;
using DTypes = std::vector<DType>;

struct PartialShape {
  std::optional<Ints> dims;  // none if the rank is unknown; -1 for an unknown size
};

// Copies share the tensor, which is decoded once.
class TensorProto {
 public:
  // `bytes` must stay valid until the first call of `get`.
  explicit TensorProto(std::string_view bytes);
  explicit TensorProto(Tensor tensor);

  const Tensor& get() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

struct FunctionName {
  std::string name;
};

// A list with no elements has no type.
struct EmptyList {};

// std::monostate stands for what is not read: a placeholder, or a list of tensors. Types are as the
// file has them, so they may be _REF forms.
using Attribute =
    std::variant<std::monostate, int64_t, double, bool, std::string, DType, PartialShape,
                 TensorProto, FunctionName, EmptyList, Ints, Reals, std::vector<bool>, Strings,
                 DTypes, std::vector<PartialShape>, std::vector<FunctionName>>;
using Attributes = std::map<std::string, Attribute>;

struct NodeDef {
  // Null if the attribute is absent, or of another type.
  template <typename T>
  const T* find(const std::string& attribute) const {
    const auto found = attributes.find(attribute);
    return found != attributes.end() ? std::get_if<T>(&found->second) : nullptr;
  }

  std::string name;
  std::string op;
  // "node", "node:1", in a function "node:output:1"; and then control inputs, "^node".
  Strings inputs;
  std::string device;
  Attributes attributes;
  std::string_view bytes;  // the whole message, if it was parsed
};

// Such as "node 'conv1' (Conv2D)".
std::string describe(const NodeDef& node);

struct FunctionDef {
  std::string name;
  Strings arguments;
  std::vector<NodeDef> nodes;
  Strings results;          // written as a node's inputs are
  Strings control_results;  // the nodes that must run
  Attributes attributes;
};

struct GraphDef {
  std::vector<NodeDef> nodes;                         // in any order
  std::map<std::string, std::string_view> functions;  // for `parse_function`
  int64_t producer = 0;
  // Keeps the bytes alive, where the caller does not.
  std::shared_ptr<const void> owner;
};

GraphDef parse_graph_def(std::string_view bytes);
FunctionDef parse_function(std::string_view bytes);
NodeDef parse_node(std::string_view bytes);
Attribute parse_attribute(std::string_view bytes);
PartialShape parse_shape(std::string_view bytes);
Tensor parse_tensor(std::string_view bytes);

// INVALID_ARGUMENT unless it is the number of a type or of its _REF form.
DType to_dtype(int64_t number);
TensorSpec to_spec(std::string name, DType dtype, const PartialShape& shape);

}  // namespace tenon::tensorflow
