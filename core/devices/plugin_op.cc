#include "core/devices/plugin_op.h"

#include <algorithm>

#include "core/error.h"
#include "core/kernels/abi_node.h"

namespace tenon {
namespace {

static_assert(TENON_MAX_RANK == kMaxRank);

// What stands for the `index`th unknown dimension. These lie far apart, so that arithmetic on one
// does not give another, and are multiples of 720 * 1024, so that tests of divisibility pass.
int64_t stand_in(size_t index) {
  const auto n = static_cast<int64_t>(index);
  return -int64_t{720} * 1024 * (1009 + n * (n + 1));
}

AttrDef to_attr_def(const TenonAttr& attr) {
  if (attr.name == nullptr || attr.name[0] == '\0') invalid("an attribute has no name");
  const bool required = attr.values == nullptr;
  const auto count = static_cast<size_t>(required ? 0 : std::max<int64_t>(attr.count, 0));
  const std::span ints(static_cast<const int64_t*>(attr.values), count);
  const auto with = [&](AttrValue value) { return AttrDef{attr.name, std::move(value), required}; };
  if (attr.type == TENON_ATTR_STRING)
    return with(required ? "" : std::string(static_cast<const char*>(attr.values), count));
  if (attr.type == TENON_ATTR_INT && attr.is_list != 0) return with(Ints(ints.begin(), ints.end()));
  if (attr.is_list == 0 && (required || count == 1)) {
    if (attr.type == TENON_ATTR_FLOAT)
      return with(required ? 0.0 : *static_cast<const double*>(attr.values));
    const int64_t number = required ? 0 : ints[0];
    if (attr.type == TENON_ATTR_INT) return with(number);
    if (attr.type == TENON_ATTR_BOOL) return with(number != 0);
    if (attr.type == TENON_ATTR_TYPE) return with(static_cast<DType>(number));
  }
  invalid("the attribute '", attr.name,
          "' is not one STRING, INT, FLOAT, BOOL or TYPE, or a list of INT");
}

std::span<const int64_t> dims_of(const TenonType& type) {
  return std::span(type.dims).first(type.rank);
}

// The elements of a size input, and none for any other.
std::optional<Shape> sizes_in(const Node& node, size_t index) {
  const Value input = node.inputs[index];
  if (!input || !node.op->plugin->is_size_input(index)) return std::nullopt;
  std::optional<Shape> sizes = known_sizes(input);
  if (!sizes || input.dtype() != DType::int64)
    invalid("input ", index, " must be a short int64 tensor of sizes that have been read");
  for (const Dim& size : *sizes) {
    if (!node.graph->assume_at_most(0, size)) invalid("input ", index, " has a negative size");
  }
  return sizes;
}

// What a plugin says of stand-ins is a guess: it may have taken their minimum with a number, say.
// The guard outlives the node, whose shape may be all that the program uses.
Guard same_types_for_real_sizes(const Node& node, const Shape& unknown, const Types& guessed) {
  Guard guard{.kind = Guard::kTested, .test_key = node.op->name};
  std::set<std::string> symbols;
  for (const Dim& dim : unknown) dim.collect_symbols(symbols);
  for (const std::string& symbol : symbols) guard.dim = guard.dim + Dim::symbol(symbol);
  std::vector<std::optional<TensorType>> operands;
  std::vector<std::optional<Shape>> sizes;
  for (const Value input : node.inputs) {
    const std::optional<Shape>& elements = sizes.emplace_back(sizes_in(node, operands.size()));
    operands.push_back(input ? std::optional(input.type()) : std::nullopt);
    guard.test_key += input ? to_string(input.type()) : "_";
    if (elements) guard.test_key += to_string(*elements);
  }
  for (const auto& [name, value] : node.attrs) guard.test_key += identity_key(value) + ";";

  guard.test = [op = node.op, attrs = node.attrs, operands, sizes,
                guessed](const SymbolValues& values) {
    const auto real = [&](const TensorType& type) {
      return TensorType{type.dtype, to_shape(evaluate(type.shape, values))};
    };
    const auto agrees = [&] {
      Graph graph;
      Values inputs;
      for (const auto& type : operands) {
        if (const std::optional<Shape>& elements = sizes[inputs.size()]; type && elements) {
          inputs.push_back(graph.add_sizes(*type, to_shape(evaluate(*elements, values))));
        } else {
          inputs.push_back(type ? graph.add_input("", real(*type)) : Value());
        }
      }
      return std::ranges::equal(graph.add_node(*op, inputs, attrs), guessed, {}, &Value::type,
                                real);
    };
    return catching(agrees).value_or(false);
  };
  return guard;
}

}  // namespace

PluginOp::PluginOp(const TenonOp& abi)
    : def_{.name = abi.name != nullptr ? abi.name : "",
           .num_inputs = abi.num_inputs,
           .num_optional = abi.num_optional_inputs,
           .traits = kRunTime,
           .infer = infer,
           .plugin = this},
      num_outputs_(abi.num_outputs),
      size_inputs_(abi.size_inputs),
      infer_(abi.infer) {
  with_context([&] { return cat("the op '", def_.name, "'"); },
               [&] {
                 if (!has_domain(def_.name))
                   invalid("its name needs a domain, as in com.acme.Scale");
                 if (abi.num_outputs < 1 || abi.num_optional_inputs < 0 ||
                     abi.num_inputs <= abi.num_optional_inputs)
                   invalid("it needs at least one output, and one input that is not optional");
                 if (abi.infer == nullptr) invalid("it has no infer function");
                 if (abi.num_attrs < 0 || (abi.num_attrs > 0 && abi.attrs == nullptr))
                   invalid("its attributes are missing");
                 for (const TenonAttr& attr : std::span(abi.attrs, abi.num_attrs))
                   def_.attrs.push_back(to_attr_def(attr));
               });
}

void PluginOp::add_host_kernel(Kernel kernel) {
  insert_kernel(host_kernels_, std::move(kernel));
  def_.traits &= ~kRunTime;  // constant work is the host's
}

std::vector<TenonType> PluginOp::ask(const Node& node,
                                     const std::function<int64_t(const Dim&)>& number) const {
  AbiNode operands(node, {}, nullptr);
  std::vector<Ints> dims(node.inputs.size());
  std::vector<Ints> sizes(node.inputs.size());
  std::vector<const void*> constants(node.inputs.size());
  for (size_t i = 0; i < dims.size(); ++i) {
    if (!node.inputs[i]) continue;
    std::ranges::transform(node.inputs[i].shape(), std::back_inserter(dims[i]), number);
    operands.set_dims(i, dims[i].data());
    std::ranges::transform(sizes_in(node, i).value_or(Shape()), std::back_inserter(sizes[i]),
                           number);
    constants[i] = sizes[i].data();
  }
  operands.set_constants(constants);
  TenonNode abi = *operands.get();
  abi.outputs = nullptr;
  abi.num_outputs = num_outputs_;
  std::vector<TenonType> types(num_outputs_);
  TenonError error{};
  check(plugin_status(infer_(&abi, types.data(), &error), error));
  for (const TenonType& type : types) {
    if (type.rank < 0 || type.rank > TENON_MAX_RANK)
      fail(StatusCode::kInternal, "the plugin gave an output the rank ", type.rank);
    if (type.dtype == TENON_DT_RESOURCE || type.dtype == TENON_DT_VARIANT)
      fail(StatusCode::kInternal, "the plugin gave an output a type that no kernel can write");
  }
  return types;
}

Types PluginOp::infer(const Node& node) {
  Shape unknown;
  const auto number = [&](const Dim& dim) {
    if (dim.is_constant()) return dim.value();
    if (std::ranges::count(unknown, dim) == 0) unknown.push_back(dim);
    return stand_in(std::ranges::find(unknown, dim) - unknown.begin());
  };
  const auto dim_for = [&](int64_t size) -> Dim {
    for (size_t i = 0; i < unknown.size(); ++i) {
      if (size == stand_in(i)) return unknown[i];
    }
    // A product of two stand-ins is positive.
    if (size < 0 || (!unknown.empty() && size >= -stand_in(0)))
      fail(StatusCode::kInternal, "the plugin gave an output the dimension ", size);
    return size;
  };
  try {
    Types types;
    for (const TenonType& type : node.op->plugin->ask(node, number)) {
      TensorType& result = types.emplace_back(TensorType{static_cast<DType>(type.dtype)});
      std::ranges::transform(dims_of(type), std::back_inserter(result.shape), dim_for);
    }
    if (!unknown.empty()) (void)node.graph->assume(same_types_for_real_sizes(node, unknown, types));
    return types;
  } catch (const Error&) {
    node.graph->fixed(unknown);
    throw;
  }
}

}  // namespace tenon
