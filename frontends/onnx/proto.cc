// The numbers in the switches are those of the fields in onnx.proto.
#include "frontends/onnx/proto.h"

#include "frontends/onnx/tensor_proto.h"
#include "frontends/onnx/wire.h"

namespace tenon::onnx {
namespace {

bool is_own_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

// AttributeProto.AttributeType
enum { kFloat = 1, kInt = 2, kString = 3, kFloats = 6, kInts = 7 };

std::pair<std::string, Attribute> parse_attribute(std::string_view bytes, const std::string& path) {
  std::string name;
  Attribute value;
  int64_t type = 0;
  Ints ints;
  std::vector<double> floats;
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        name = in.text();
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
        value = parse_tensor(in.bytes(), path).tensor;
        break;
      case 7:
        in.append_floats(floats);
        break;
      case 8:
        in.append_integers(ints);
        break;
      case 20:
        type = in.integer();
        break;
      default:
        in.skip();
    }
  }
  if (type == kInts || !ints.empty()) return {name, ints};
  if (type == kFloats || !floats.empty()) return {name, floats};
  // Some writers leave out a value that is zero or empty.
  if (std::holds_alternative<OtherAttribute>(value)) {
    if (type == kFloat) return {name, 0.0};
    if (type == kInt) return {name, int64_t{0}};
    if (type == kString) return {name, std::string()};
  }
  return {name, value};
}

NodeProto parse_node(std::string_view bytes, const std::string& path) {
  NodeProto node;
  std::string domain;
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        node.inputs.push_back(in.text());
        break;
      case 2:
        node.outputs.push_back(in.text());
        break;
      case 3:
        node.name = in.text();
        break;
      case 4:
        node.op = in.text();
        break;
      case 5:
        node.attributes.insert(parse_attribute(in.bytes(), path));
        break;
      case 7:
        domain = in.text();
        break;
      default:
        in.skip();
    }
  }
  if (!is_own_domain(domain)) node.op = cat(domain, ".", node.op);
  if (node.name.empty() && !node.outputs.empty()) node.name = node.outputs[0];
  return node;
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
        extent.name = in.text();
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

TensorSpec parse_value_info(std::string_view bytes) {
  TensorSpec spec;
  for_each(bytes, 1, [&](std::string_view name) { spec.name = name; });
  for_each(bytes, 2, [&](std::string_view type) {
    for_each(type, 1, [&](std::string_view tensor) { parse_tensor_type(tensor, spec); });
  });
  return spec;
}

void parse_graph(std::string_view bytes, const std::string& path, ModelProto& model) {
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        model.nodes.push_back(parse_node(in.bytes(), path));
        break;
      case 5: {
        const NamedTensor initializer = parse_tensor(in.bytes(), path);
        model.initializers[initializer.name] = initializer.tensor;
        break;
      }
      case 11:
        model.inputs.push_back(parse_value_info(in.bytes()));
        break;
      case 12:
        model.outputs.push_back(parse_value_info(in.bytes()));
        break;
      case 15:
        model.unsupported = {"sparse initializers"};
        [[fallthrough]];
      default:
        in.skip();
    }
  }
}

void parse_opset(std::string_view bytes, ModelProto& model) {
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
  if (is_own_domain(domain)) model.opset = version;
}

ModelProto parse_fields(std::string_view bytes, const std::string& path) {
  ModelProto model;
  std::optional<std::string_view> graph;
  bool has_opsets = false;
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
        parse_opset(in.bytes(), model);
        has_opsets = true;
        break;
      case 14:
        model.metadata.insert(parse_entry(in.bytes()));
        break;
      default:
        in.skip();
    }
  }
  // The opsets follow the graph, so a file that is cut off between fields lacks them.
  if (!graph || !has_opsets) throw protozero::end_of_buffer_exception();
  parse_graph(*graph, path, model);
  return model;
}

}  // namespace

ModelProto parse_model(std::string_view bytes, const std::string& path) {
  return parsing("an ONNX model", [&] { return parse_fields(bytes, path); });
}

}  // namespace tenon::onnx
