#include "frontends/tensorflow/proto.h"

#include "frontends/wire.h"

namespace tenon::tensorflow {
namespace {

// The one string field of a message that has this number.
std::string text_field(std::string_view bytes, uint32_t field) {
  return std::string(find_bytes(bytes, field));
}

Attribute parse_list(std::string_view bytes) {
  Strings strings;
  Ints integers;
  Reals reals;
  Ints flags;
  Ints types;
  std::vector<PartialShape> shapes;
  std::vector<FunctionName> functions;
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 2:
        strings.push_back(in.text());
        break;
      case 3:
        in.append_integers(integers);
        break;
      case 4:
        in.append_floats(reals);
        break;
      case 5:
        in.append_integers(flags);
        break;
      case 6:
        in.append_integers(types);
        break;
      case 7:
        shapes.push_back(parse_shape(in.bytes()));
        break;
      case 9:
        functions.push_back({text_field(in.bytes(), 1)});
        break;
      default:
        return {};
    }
  }
  if (!strings.empty()) return strings;
  if (!integers.empty()) return integers;
  if (!reals.empty()) return reals;
  if (!flags.empty()) return std::vector<bool>(flags.begin(), flags.end());
  if (!shapes.empty()) return shapes;
  if (!functions.empty()) return functions;
  if (types.empty()) return EmptyList();
  DTypes dtypes;
  for (const int64_t number : types) dtypes.push_back(static_cast<DType>(number));
  return dtypes;
}

Attribute read_attribute(std::string_view bytes) {
  Message in(bytes);
  switch (in.next() ? in.field() : 0) {
    case 1:
      return parse_list(in.bytes());
    case 2:
      return in.text();
    case 3:
      return in.integer();
    case 4:
      return double{in.real()};
    case 5:
      return in.integer() != 0;
    case 6:
      return static_cast<DType>(in.integer());
    case 7:
      return parse_shape(in.bytes());
    case 8:
      return TensorProto(in.bytes());
    case 10:
      return FunctionName{text_field(in.bytes(), 1)};
    default:
      return {};
  }
}

void add_attribute(Attributes& attributes, std::string_view entry) {
  auto [name, value] = parse_entry(entry);
  attributes.insert_or_assign(std::move(name), read_attribute(value));
}

NodeDef read_node(std::string_view bytes) {
  NodeDef node{.bytes = bytes};
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 1:
        node.name = in.name();
        break;
      case 2:
        node.op = in.name();
        break;
      case 3:
        check_limit(Limit::kOperands, node.inputs.size() + 1, "the number of a node's inputs");
        node.inputs.push_back(in.name());
        break;
      case 4:
        node.device = in.text();
        break;
      case 5:
        add_attribute(node.attributes, in.bytes());
        break;
      default:
        in.skip();
    }
  }
  return node;
}

FunctionDef read_function(std::string_view bytes) {
  const std::string_view signature = find_bytes(bytes, 1);
  FunctionDef function{.name = text_field(signature, 1)};
  std::map<std::string, std::string> results;
  for (Message in(bytes); in.next();) {
    switch (in.field()) {
      case 3:
        check_limit(Limit::kNodes, function.nodes.size() + 1, "the number of nodes");
        function.nodes.push_back(read_node(in.bytes()));
        break;
      case 4:
        results.emplace(parse_entry(in.bytes()));
        break;
      case 5:
        add_attribute(function.attributes, in.bytes());
        break;
      case 6:
        function.control_results.emplace_back(parse_entry(in.bytes()).second);
        break;
      default:
        in.skip();
    }
  }
  for (const std::string_view argument : all_bytes(signature, 2))
    function.arguments.push_back(text_field(argument, 1));
  for (const std::string_view output : all_bytes(signature, 3)) {
    const std::string name = text_field(output, 1);
    if (!results.contains(name)) invalid("nothing gives the result '", name, "'");
    function.results.push_back(results.at(name));
  }
  return function;
}

}  // namespace

std::string describe(const NodeDef& node) { return cat("node '", node.name, "' (", node.op, ")"); }

GraphDef parse_graph_def(std::string_view bytes) {
  return parsing("a GraphDef", [&] {
    GraphDef graph;
    check_limit(Limit::kProtobufBytes, bytes.size(), "the size of the graph in bytes");
    const std::vector<std::string_view> nodes = all_bytes(bytes, 1);
    check_limit(Limit::kNodes, nodes.size(), "the number of nodes");
    for (const std::string_view node : nodes) graph.nodes.push_back(read_node(node));
    const std::vector<std::string_view> functions = all_bytes(find_bytes(bytes, 2), 1);
    check_limit(Limit::kFunctions, functions.size(), "the number of functions");
    for (const std::string_view function : functions)
      graph.functions.emplace(text_field(find_bytes(function, 1), 1), function);
    graph.producer = find_integer(find_bytes(bytes, 4), 1);
    return graph;
  });
}

FunctionDef parse_function(std::string_view bytes) {
  return parsing("a FunctionDef", [&] { return read_function(bytes); });
}

NodeDef parse_node(std::string_view bytes) {
  return parsing("a NodeDef", [&] { return read_node(bytes); });
}

Attribute parse_attribute(std::string_view bytes) {
  return parsing("an AttrValue", [&] { return read_attribute(bytes); });
}

PartialShape parse_shape(std::string_view bytes) {
  return parsing("a TensorShapeProto", [&]() -> PartialShape {
    if (find_integer(bytes, 3) != 0) return {};
    Ints dims;
    for (const std::string_view dim : all_bytes(bytes, 2)) dims.push_back(find_integer(dim, 1));
    return {dims};
  });
}

DType to_dtype(int64_t number) {
  const auto dtype = static_cast<DType>(number);
  if (number <= 0 || number > INT32_MAX || info(dtype).dtype != dtype)
    invalid("there is no element type with the number ", number);
  return dtype;
}

TensorSpec to_spec(std::string name, DType dtype, const PartialShape& shape) {
  TensorSpec spec{std::move(name), base_dtype(dtype)};
  if (!shape.dims) return spec;
  spec.shape.emplace();
  for (const int64_t size : *shape.dims) spec.shape->push_back({std::max<int64_t>(size, -1)});
  return spec;
}

}  // namespace tenon::tensorflow
