// The numbers in the switches are those of the fields in onnx.proto.
#include "frontends/onnx/proto.h"

#include <cstring>
#include <utility>

#include "frontends/onnx/lending.h"
#include "frontends/onnx/tensor_proto.h"
#include "frontends/wire.h"
#include "tenon/sequence.h"

namespace tenon::onnx {
namespace {

// AttributeProto.AttributeType
enum { kFloat = 1, kInt = 2, kString = 3, kFloats = 6, kInts = 7, kStrings = 8 };

// Where a message is: in which file, and inside how many subgraphs.
struct Place {
  const std::string& path;
  WeightLoans* loans;
  int depth = 0;
};

std::string canonical_domain(const std::string& domain) {
  return domain == "ai.onnx" ? "" : domain;
}

std::string qualified(const std::string& domain, const std::string& op) {
  return domain.empty() ? op : cat(domain, ".", op);
}

// Calls `body` for each occurrence of one field that holds a message.
template <typename Body>
void for_each(std::string_view bytes, uint32_t field, const Body& body) {
  for (Message in(bytes); in.next();) {
    if (in.field() == field) {
      body(in.bytes());
    } else {
      in.skip();
    }
  }
}

Extent parse_extent(std::string_view bytes) {
  Extent extent;
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        extent.size = std::max<int64_t>(in.integer(), -1);
        break;
      case 2:
        extent.name = in.name();
        break;
      default:
        in.skip();
    }
  }
  return extent;
}

void parse_tensor_type(std::string_view bytes, TensorSpec& spec) {
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        if (const int64_t type = in.integer(); type != 0) spec.dtype = to_dtype(type);
        break;
      case 2:
        spec.shape.emplace();
        for_each(in.bytes(), 1,
                 [&](std::string_view dim) { spec.shape->push_back(parse_extent(dim)); });
        break;
      default:
        in.skip();
    }
  }
}

// A tensor, which may be in a sequence, which may be optional. Any other type is `invalid`.
TensorSpec parse_type(std::string_view bytes) {
  TensorSpec spec;
  const auto enter = [&](uint32_t field) {
    std::optional<std::string_view> inner;
    for_each(bytes, field, [&](std::string_view container) {
      for_each(container, 1, [&](std::string_view element) { inner = element; });
    });
    bytes = inner.value_or(bytes);
    return inner.has_value();
  };
  spec.is_optional = enter(9);
  spec.is_sequence = enter(4);
  for_each(bytes, 1, [&](std::string_view tensor) { parse_tensor_type(tensor, spec); });
  return spec;
}

TensorSpec parse_value_info(std::string_view bytes) {
  TensorSpec spec;
  for_each(bytes, 2, [&](std::string_view type) { spec = parse_type(type); });
  for_each(bytes, 1, [&](std::string_view name) { spec.name = name; });
  check_limit(Limit::kNameBytes, spec.name.size(), "the length of a name");
  return spec;
}

// Where each value of a sparse tensor goes. Its indices are positions, or rows of coordinates.
Ints sparse_positions(const Tensor& indices, int64_t count, const Tensor& dense) {
  const bool are_flat = indices.shape() == Ints{count};
  if (indices.dtype() != DType::int64 ||
      (!are_flat && indices.shape() != Ints{count, dense.rank()})) {
    invalid(type_string(indices), " cannot be the indices of ", count, " values");
  }
  const Ints sizes = are_flat ? Ints{dense.size()} : dense.shape();
  const int64_t* index = indices.values<int64_t>().data();
  Ints positions(count);
  for (int64_t& position : positions) {
    for (const int64_t size : sizes) {
      if (*index < 0 || *index >= size) invalid("the index ", *index, " is out of range");
      position = position * size + *index++;
    }
  }
  return positions;
}

Tensor to_dense(const Tensor& values, const Tensor& indices, const Ints& dims) {
  const int bits = info(values.dtype()).bits;
  if (bits < 8) unimplemented("the type ", name(values.dtype()), " is not supported");
  Tensor dense = unwrap(Tensor::allocate(values.dtype(), dims));
  if (dense.size() > 0) std::memset(dense.data(), 0, dense.byte_size());
  if (values.size() == 0) return dense;
  if (!indices) invalid("it has no indices");
  const auto* value = static_cast<const char*>(values.data());
  const int size = bits / 8;
  for (const int64_t position : sparse_positions(indices, values.size(), dense)) {
    std::memcpy(static_cast<char*>(dense.data()) + position * size, value, size);
    value += size;
  }
  return dense;
}

NamedTensor parse_sparse_tensor(std::string_view bytes, const std::string& path) {
  NamedTensor values;
  Tensor indices;
  Ints dims;
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        values = parse_tensor(in.bytes(), path);
        break;
      case 2:
        indices = parse_tensor(in.bytes(), path).tensor;
        break;
      case 3:
        in.append_integers(dims);
        break;
      default:
        in.skip();
    }
  }
  if (!values.tensor) invalid("a sparse tensor has no values");
  return {values.name, with_context([&] { return cat("sparse tensor '", values.name, "'"); },
                                    [&] { return to_dense(values.tensor, indices, dims); })};
}

GraphProto parse_graph(std::string_view bytes, const Place& place);

std::pair<std::string, Attribute> parse_attribute(std::string_view bytes, const Place& place) {
  std::string name;
  std::string reference;
  Attribute value;
  int64_t type = 0;
  Ints ints;
  std::vector<double> floats;
  Strings strings;
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        name = in.name();
        break;
      case 2:
        value = static_cast<double>(in.real());
        break;
      case 3:
        value = in.integer();
        break;
      case 4:
        value = in.text();
        break;
      case 5:
        value = parse_tensor(in.bytes(), place.path, place.loans).tensor;
        break;
      case 6:
        value = std::make_shared<const GraphProto>(
            parse_graph(in.bytes(), {place.path, place.loans, place.depth + 1}));
        break;
      case 7:
        in.append_floats(floats);
        break;
      case 8:
        in.append_integers(ints);
        break;
      case 9:
        strings.push_back(in.text());
        break;
      case 14:
        value = parse_type(in.bytes());
        break;
      case 20:
        type = in.integer();
        break;
      case 21:
        reference = in.text();
        break;
      case 22:
        value = parse_sparse_tensor(in.bytes(), place.path).tensor;
        break;
      default:
        in.skip();
    }
  }
  if (!reference.empty()) return {name, AttributeReference{reference}};
  if (type == kInts || !ints.empty()) return {name, ints};
  if (type == kFloats || !floats.empty()) return {name, floats};
  if (type == kStrings || !strings.empty()) return {name, strings};
  // Some writers leave out a value that is zero or empty.
  if (std::holds_alternative<OtherAttribute>(value)) {
    if (type == kFloat) return {name, 0.0};
    if (type == kInt) return {name, int64_t{0}};
    if (type == kString) return {name, std::string()};
  }
  return {name, value};
}

NodeProto parse_node(std::string_view bytes, const Place& place) {
  NodeProto node;
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        check_limit(Limit::kOperands, node.inputs.size() + 1, "the number of a node's inputs");
        node.inputs.push_back(in.name());
        break;
      case 2:
        check_limit(Limit::kOperands, node.outputs.size() + 1, "the number of a node's outputs");
        node.outputs.push_back(in.name());
        break;
      case 3:
        node.name = in.name();
        break;
      case 4:
        node.op = in.name();
        break;
      case 5:
        node.attributes.insert(parse_attribute(in.bytes(), place));
        break;
      case 7:
        node.domain = canonical_domain(in.name());
        break;
      case 8:
        node.overload = in.text();
        break;
      default:
        in.skip();
    }
  }
  node.op = qualified(node.domain, node.op);
  for (const std::string& output : node.outputs) {
    if (node.name.empty()) node.name = output;
  }
  return node;
}

GraphProto parse_graph(std::string_view bytes, const Place& place) {
  check_limit(Limit::kSubgraphDepth, place.depth, "the depth of nested subgraphs");
  GraphProto graph;
  const auto add = [&](const NamedTensor& named) { graph.initializers[named.name] = named.tensor; };
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        check_limit(Limit::kNodes, graph.nodes.size() + 1, "the number of nodes");
        graph.nodes.push_back(parse_node(in.bytes(), place));
        break;
      case 5:
        add(parse_tensor(in.bytes(), place.path, place.loans));
        break;
      case 11:
        check_limit(Limit::kOperands, graph.inputs.size() + 1, "the number of a graph's inputs");
        graph.inputs.push_back(parse_value_info(in.bytes()));
        break;
      case 12:
        check_limit(Limit::kOperands, graph.outputs.size() + 1, "the number of a graph's outputs");
        graph.outputs.push_back(parse_value_info(in.bytes()));
        break;
      case 15:
        add(parse_sparse_tensor(in.bytes(), place.path));
        break;
      default:
        in.skip();
    }
  }
  return graph;
}

void parse_opset(std::string_view bytes, Opsets& opsets) {
  std::string domain;
  int64_t version = 0;
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        domain = in.text();
        break;
      case 2:
        version = in.integer();
        break;
      default:
        in.skip();
    }
  }
  opsets[canonical_domain(domain)] = version;
}

void parse_function(std::string_view bytes, const Place& place, ModelProto& model) {
  FunctionProto function;
  std::string name;
  std::string domain;
  std::string overload;
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        name = in.name();
        break;
      case 4:
        check_limit(Limit::kOperands, function.body.inputs.size() + 1,
                    "the number of a function's inputs");
        function.body.inputs.push_back({in.name()});
        break;
      case 5:
        check_limit(Limit::kOperands, function.body.outputs.size() + 1,
                    "the number of a function's outputs");
        function.body.outputs.push_back({in.name()});
        break;
      case 7:
        check_limit(Limit::kNodes, function.body.nodes.size() + 1, "the number of nodes");
        function.body.nodes.push_back(parse_node(in.bytes(), place));
        break;
      case 9:
        parse_opset(in.bytes(), function.opsets);
        break;
      case 10:
        domain = canonical_domain(in.name());
        break;
      case 11:
        function.defaults.insert(parse_attribute(in.bytes(), place));
        break;
      case 13:
        overload = in.text();
        break;
      default:
        in.skip();
    }
  }
  name = qualified(domain, name);
  if (!model.functions.try_emplace({name, overload}, std::move(function)).second)
    invalid("the function '", name, "' is defined twice");
}

ModelProto parse_fields(std::string_view bytes, const Place& place) {
  check_limit(Limit::kProtobufBytes, bytes.size(), "the size of the model in bytes");
  ModelProto model;
  std::optional<std::string_view> graph;
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        model.ir_version = in.integer();
        break;
      case 2:
        model.metadata["producer"] = in.text();
        break;
      case 3:
        model.metadata["producer_version"] = in.text();
        break;
      case 7:
        graph = in.bytes();
        break;
      case 8:
        parse_opset(in.bytes(), model.opsets);
        break;
      case 14:
        model.metadata.insert(parse_entry(in.bytes()));
        break;
      case 25:
        check_limit(Limit::kFunctions, model.functions.size() + 1, "the number of functions");
        parse_function(in.bytes(), place, model);
        break;
      default:
        in.skip();
    }
  }
  // The opsets follow the graph, so a file that is cut off between fields lacks them.
  if (!graph || model.opsets.empty()) throw protozero::end_of_buffer_exception();
  model.graph = parse_graph(*graph, place);
  return model;
}

}  // namespace

ModelProto parse_model(std::string_view bytes, const std::string& path) {
  return parsing("an ONNX model", [&] { return parse_fields(bytes, {path, nullptr}); });
}

ModelProto parse_model(std::string_view bytes, const std::string& path, WeightLoans& loans) {
  return parsing("an ONNX model", [&] { return parse_fields(bytes, {path, &loans}); });
}

// SequenceProto and OptionalProto both have their tensors in field 3, and sequences in field 5.
Tensor parse_value(std::string_view bytes, TensorSpec spec, const std::string& path) {
  if (std::exchange(spec.is_optional, false)) {
    Tensor value;
    for_each(bytes, spec.is_sequence ? 5 : 3,
             [&](std::string_view inner) { value = parse_value(inner, spec, path); });
    return value;
  }
  if (!spec.is_sequence) return parse_tensor(bytes, path).tensor;
  std::vector<Tensor> elements;
  for_each(bytes, 3, [&](std::string_view element) {
    elements.push_back(parse_tensor(element, path).tensor);
  });
  return unwrap(make_sequence(elements));
}

std::string describe(const NodeProto& node) {
  return cat("node '", node.name, "' (", node.op, ")");
}

}  // namespace tenon::onnx
