#include "core/runtime/inputs.h"

#include <algorithm>

#include "core/error.h"
#include "core/graph/source.h"
#include "core/host_memory.h"

namespace tenon {
namespace {

bool fits(const TensorSpec& spec, const Ints& shape) {
  const auto allows = [](const Extent& extent, int64_t size) {
    return extent.size < 0 || extent.size == size;
  };
  return !spec.shape || std::ranges::equal(*spec.shape, shape, allows);
}

}  // namespace

size_t input_position(const Signature& signature, const std::string& name) {
  const auto found = std::ranges::find(signature.inputs, name, &TensorSpec::name);
  if (found != signature.inputs.end()) return found - signature.inputs.begin();
  std::vector<std::string> names;
  for (const TensorSpec& spec : signature.inputs) {
    if (!spec.has_default) names.push_back(spec.name);
  }
  invalid("the model has no input '", name, "'; ",
          names.empty() ? "it needs none" : "its inputs are ", join(names));
}

std::vector<Tensor> in_order(const Signature& signature, const NamedTensors& inputs) {
  std::vector<Tensor> ordered(signature.inputs.size());
  for (const auto& [name, tensor] : inputs) ordered[input_position(signature, name)] = tensor;
  return ordered;
}

void check_inputs(const Signature& signature, std::span<const Tensor> inputs) {
  if (inputs.size() != signature.inputs.size()) {
    invalid("the model takes ", signature.inputs.size(), " inputs, not ", inputs.size());
  }
  std::vector<std::string> missing;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorSpec& spec = signature.inputs[i];
    const Tensor& tensor = inputs[i];
    if (!tensor) {
      if (!spec.has_default) missing.push_back(cat("'", spec.name, "' (", type_string(spec), ")"));
    } else if (tensor.dtype() != spec.dtype) {
      invalid("input '", spec.name, "': expected ", type_string(spec), ", got ",
              type_string(tensor), "; convert it to ", name(spec.dtype));
    } else if (!fits(spec, tensor.shape())) {
      invalid("input '", spec.name, "': expected ", type_string(spec), ", got ",
              type_string(tensor));
    }
  }
  if (!missing.empty())
    invalid(missing.size() == 1 ? "missing input " : "missing inputs ", join(missing));
}

void fix_shape(Signature& signature, const std::string& name, const Ints& shape) {
  TensorSpec& spec = signature.inputs[input_position(signature, name)];
  element_count(shape);  // checks the limits
  if (!fits(spec, shape))
    invalid("input '", name, "': the shape [", join(shape), "] does not fit ", type_string(spec));
  spec.shape = to_extents(to_shape(shape));
}

}  // namespace tenon
