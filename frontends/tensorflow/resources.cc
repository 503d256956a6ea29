#include "frontends/tensorflow/resources.h"

namespace tenon::tensorflow {

std::string resource_name(const NodeDef& node) {
  // TensorFlow's mark for a resource that is shared with nothing.
  constexpr std::string_view kAnonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  const auto* shared = node.find<std::string>("shared_name");
  const auto* container = node.find<std::string>("container");
  const bool is_shared = shared != nullptr && !shared->empty() && *shared != kAnonymous;
  return cat(container != nullptr && !container->empty() ? *container + ":" : "",
             is_shared ? *shared : node.name);
}

Variable::Variable(const NodeDef& node) : is_ref(node.op != "VarHandleOp") {
  const auto* dtype = node.find<DType>("dtype");
  const auto* shape = node.find<PartialShape>("shape");
  if (dtype == nullptr || shape == nullptr) invalid(describe(node), " has no type or no shape");
  // The oldest op cannot tell a scalar from an unknown shape.
  const bool is_vague = node.op == "Variable" && shape->dims == Ints();
  spec = to_spec(resource_name(node), to_dtype(as_datatype_enum(*dtype)),
                 is_vague ? PartialShape() : *shape);
  if (spec.dtype == DType::variant || spec.dtype == DType::resource)
    unimplemented(describe(node), ": a variable of type ", name(spec.dtype), " is not supported");
}

std::shared_ptr<Resource> Resources::find_or_make(
    const NodeDef& node, const std::function<std::shared_ptr<Resource>()>& make) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Resource>& resource = by_name_[resource_name(node)];
  if (!resource) resource = make();
  return resource;
}

VariablePtr Resources::variable(const NodeDef& node) {
  auto found = std::dynamic_pointer_cast<Variable>(
      find_or_make(node, [&] { return std::make_shared<Variable>(node); }));
  if (!found) invalid(describe(node), " shares its name with what is no variable");
  return found;
}

}  // namespace tenon::tensorflow
