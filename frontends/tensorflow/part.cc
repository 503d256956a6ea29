#include "frontends/tensorflow/part.h"

#include <algorithm>

#include "core/devices/device_name.h"
#include "frontends/tensorflow/resources.h"

namespace tenon::tensorflow {
namespace {

// Before this version, a Placeholder of unknown rank was written as a scalar.
constexpr int kFirstWithScalarPlaceholders = 22;

// What the node says of one of its results. An op's type is mostly in one of a few attributes.
TensorSpec declared_spec(const Linker& linker, const TensorInfo& info) {
  const Reference reference(info.tensor);
  const NodeDef& node = linker.nodes().at(reference.node);
  DType dtype = DType::invalid;
  for (const char* attribute : {"T", "Tparams", "output_type", "out_type", "DstT", "dtype"}) {
    if (const auto* given = node.find<DType>(attribute)) dtype = *given;
  }
  const auto* dtypes = node.find<DTypes>("Tout");
  if (dtypes != nullptr && reference.index < std::ssize(*dtypes))
    dtype = (*dtypes)[reference.index];

  PartialShape shape;
  const auto* shapes = node.find<std::vector<PartialShape>>("_output_shapes");
  if (shapes != nullptr && reference.index < std::ssize(*shapes))
    shape = (*shapes)[reference.index];
  const auto* own = node.op.starts_with("Placeholder") ? node.find<PartialShape>("shape") : nullptr;
  if (own != nullptr) {
    const bool is_vague = own->dims == Ints() && node.op == "Placeholder" &&
                          linker.graph().producer < kFirstWithScalarPlaceholders;
    shape = is_vague ? PartialShape() : *own;
  }
  return to_spec(info.spec.name, dtype, shape);
}

TensorSpec spec_of(const Linker& linker, const TensorInfo& info) {
  if (info.tensor.empty())
    unimplemented("'", info.spec.name, "' is a sparse or composite tensor, which is not supported");
  const TensorSpec declared = declared_spec(linker, info);
  return info.spec.dtype != DType::invalid ? info.spec : declared;
}

// False if the tensor is fed already.
bool add_argument(Cut& cut, const std::string& tensor) {
  const Reference reference(tensor);
  const bool is_new =
      cut.arguments.try_emplace({reference.node, reference.index}, cut.num_arguments).second;
  cut.num_arguments += is_new ? 1 : 0;
  return is_new;
}

Cut cut_for(const Query& query) {
  Cut cut{.targets = query.targets};
  for (const TensorInfo& feed : query.feeds) {
    if (!add_argument(cut, feed.tensor)) invalid("'", feed.tensor, "' is fed twice");
  }
  for (const TensorInfo& fetch : query.fetches) cut.results.push_back(fetch.tensor);
  return cut;
}

bool computes(const Step& step) {
  const std::string& op = step.def.op;
  return !step.inputs.empty() && step.callees.empty() && !is_identity(op) && op != "ReadVariableOp";
}

}  // namespace

Part::Part(Linker& linker, const Query& query, const std::map<std::string, std::string>& assets) {
  for (const TensorInfo& feed : query.feeds) {
    TensorSpec& spec = signature.inputs.emplace_back(spec_of(linker, feed));
    spec.has_default =
        feed.default_value || linker.may_be_unfed(linker.nodes().at(Reference(feed.tensor).node));
    defaults.push_back(feed.default_value);
  }
  for (const TensorInfo& fetch : query.fetches) signature.outputs.push_back(spec_of(linker, fetch));
  Cut cut = cut_for(query);
  for (const auto& [tensor, path] : assets) {
    if (add_argument(cut, tensor)) defaults.push_back(unwrap(Tensor::from_strings({}, {path})));
  }
  routine = linker.link(cut);

  bool all_on_cpu = true;
  bool any_computes = false;
  walk(*routine, [&](const Step& step, const std::vector<Origin>& inputs) {
    ++signature.op_counts[step.def.op];
    // Even a Const that wrongly has inputs must be decoded while its file is mapped.
    if (inputs.empty() || step.def.op == "Const") leaves.push_back(&step.def);
    if (is_assignment(step.def.op) && !inputs.empty() && inputs[0].step != nullptr)
      assigned.insert(resource_name(inputs[0].step->def));
    const DeviceName device = with_context([&] { return describe(step.def); },
                                           [&] { return parse_device_name(step.def.device); });
    if (!device.type.empty() && device.type != "CPU")
      devices.insert(cat(device.type, ":", device.index.value_or(0)));
    any_computes |= computes(step);
    all_on_cpu &= device.type == "CPU" || !computes(step);
  });
  if (devices.empty() && any_computes && all_on_cpu) devices = {"CPU:0"};
}

void Part::check_supported() const {
  Strings ops;
  for (const auto& [op, count] : signature.op_counts) {
    if (!all_rules().contains(op))
      ops.push_back(cat(op, " (", count, count == 1 ? " node)" : " nodes)"));
  }
  if (!ops.empty()) unimplemented("unsupported ops: ", join(ops));
  for (const auto* specs : {&signature.inputs, &signature.outputs}) {
    for (const TensorSpec& spec : *specs) {
      if (spec.dtype == DType::variant || spec.dtype == DType::resource)
        unimplemented("'", spec.name, "' is a ", name(spec.dtype), ", which is not supported");
    }
  }
  for (const TensorSpec& spec : signature.inputs) {
    if (spec.dtype == DType::invalid)
      unimplemented("the graph does not say which type '", spec.name, "' has, so it cannot be fed");
  }
}

std::vector<TensorInfo> open_feeds(Linker& linker, const Query& query) {
  const Cut cut = cut_for(query);
  const RoutinePtr routine = linker.link(cut);
  std::vector<TensorInfo> feeds;
  for (const Step& step : routine->steps) {
    const std::string& name = step.def.name;
    if (!step.def.op.starts_with("Placeholder") || cut.arguments.contains({name, 0})) continue;
    if (step.inputs.empty() || linker.may_be_unfed(linker.nodes().at(name)))
      feeds.push_back({{name}, name});
  }
  return feeds;
}

std::vector<TensorInfo> default_fetches(const GraphDef& graph) {
  // Ops without a result, and those that a graph has left over.
  static const auto* const passed_over = new std::set<std::string>{
      "Assert", "Const", "Exit", "MergeV2Checkpoints", "NoOp", "SaveV2", "Switch"};
  std::set<std::string> used;
  for (const NodeDef& node : graph.nodes) {
    for (const std::string& input : node.inputs) used.insert(Reference(input).node);
  }
  std::vector<TensorInfo> fetches;
  for (const NodeDef& node : graph.nodes) {
    if (used.contains(node.name) || passed_over->contains(node.op) || is_assignment(node.op) ||
        node.op.starts_with("Placeholder"))
      continue;
    // tf.cond leaves an Identity on each side of its predicate, whether or not it is used.
    if (node.name.ends_with("/switch_t") || node.name.ends_with("/switch_f")) continue;
    fetches.push_back({{node.name}, node.name});
  }
  return fetches;
}

}  // namespace tenon::tensorflow
