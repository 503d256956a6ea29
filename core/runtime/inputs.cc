#include "core/runtime/inputs.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/nearest.h"
#include "core/tensor_parts.h"
#include "tenon/sequence.h"

namespace tenon {
namespace {

bool fits(const TensorSpec& spec, const Ints& shape) {
  const auto allows = [](const Extent& extent, int64_t size) {
    return extent.size < 0 || extent.size == size;
  };
  return !spec.shape || std::ranges::equal(*spec.shape, shape, allows);
}

void check_sequence(const TensorSpec& spec, const Tensor& sequence) {
  const auto refuse = [&](const char* what, const Tensor& tensor) {
    invalid("input '", spec.name, "': expected ", type_string(spec), ", got ", what,
            type_string(tensor));
  };
  if (!is_sequence(sequence)) refuse("", sequence);
  // Exporters declare the shape of one element, though the others may differ.
  for (const Tensor& element : unwrap(sequence_elements(sequence))) {
    if (element.dtype() != spec.dtype) refuse("an element of type ", element);
  }
}

[[noreturn]] void refuse_input(const Signature& signature, const std::string& name) {
  std::vector<std::string> names;
  for (const TensorSpec& spec : signature.inputs) {
    if (!spec.has_default) names.push_back(spec.name);
  }
  invalid("the model has no input '", name, "'",
          did_you_mean(name, signature.inputs, &TensorSpec::name), "; ",
          names.empty() ? "it needs none" : "its inputs are ", join(names));
}

// `refuse` is given a name that no spec has. Of specs with one name, the first gets the tensor.
template <typename Refuse>
std::vector<Tensor> in_order(const std::vector<TensorSpec>& specs, const NamedTensors& tensors,
                             const Refuse& refuse) {
  std::map<std::string_view, size_t> positions;
  for (size_t i = 0; i < specs.size(); ++i) positions.emplace(specs[i].name, i);
  std::vector<Tensor> ordered(specs.size());
  for (const auto& [name, tensor] : tensors) {
    if (!positions.contains(name)) refuse(name);
    ordered[positions.at(name)] = tensor;
  }
  return ordered;
}

}  // namespace

size_t input_position(const Signature& signature, const std::string& name) {
  const auto found = std::ranges::find(signature.inputs, name, &TensorSpec::name);
  if (found == signature.inputs.end()) refuse_input(signature, name);
  return found - signature.inputs.begin();
}

std::vector<Tensor> targets_in_order(const Signature& signature, const NamedTensors& targets) {
  if (targets.empty()) return {};
  const std::vector<TensorSpec>& specs = signature.outputs;
  return in_order(specs, targets, [&](const std::string& name) {
    invalid("the model has no output '", name, "'", did_you_mean(name, specs, &TensorSpec::name),
            "; its outputs are ", join(specs, [](const TensorSpec& spec) { return spec.name; }));
  });
}

std::vector<Tensor> inputs_in_order(const Signature& signature, const NamedTensors& inputs) {
  return in_order(signature.inputs, inputs,
                  [&](const std::string& name) { refuse_input(signature, name); });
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
    } else if (tensor.is_symbolic()) {
      unimplemented("input '", spec.name, "' is symbolic: a model cannot run inside a function");
    } else if (spec.is_sequence) {
      check_sequence(spec, tensor);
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

void check_targets(const Signature& signature, std::span<const Tensor> targets) {
  const std::vector<TensorSpec>& specs = signature.outputs;
  if (targets.size() != specs.size()) {
    invalid("the model has ", specs.size(), " outputs, not ", targets.size());
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    const Tensor& target = targets[i];
    if (!target) continue;
    const auto refuse = [&](const auto&... problem) {
      invalid("the tensor given for output '", specs[i].name, "' ", problem...);
    };
    if (target.is_symbolic() || target.is_read_only()) refuse("cannot be written");
    if (info(target.dtype()).bits == 0) refuse("must hold numbers");
    for (int axis = 0; axis < target.rank() && target.size() > 0; ++axis) {
      if (target.dim(axis) > 1 && target.strides()[axis] == 0) refuse("repeats its elements");
    }
    for (size_t j = 0; j < i; ++j) {
      if (targets[j] && overlap(target, targets[j])) {
        refuse("overlaps the one for '", specs[j].name, "'");
      }
    }
  }
}

void fix_shape(Signature& signature, const std::string& name, const Ints& shape) {
  TensorSpec& spec = signature.inputs[input_position(signature, name)];
  std::vector<Extent> extents = spec.shape.value_or(std::vector<Extent>(shape.size()));
  const auto allows = [](const Extent& extent, int64_t size) {
    return size == -1 || (size >= 0 && (extent.size < 0 || extent.size == size));
  };
  if (!std::ranges::equal(extents, shape, allows)) {
    invalid("input '", name, "': the shape [", join(shape), "] does not fit ", type_string(spec));
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] >= 0) extents[axis] = {shape[axis]};
  }
  spec.shape = std::move(extents);
}

void fix_dims(Signature& signature, const std::map<std::string, int64_t>& sizes) {
  std::set<std::string> names;
  for (TensorSpec& spec : signature.inputs) {
    if (!spec.shape) continue;
    for (Extent& extent : *spec.shape) {
      if (extent.name.empty()) continue;
      names.insert(extent.name);
      if (const auto size = sizes.find(extent.name); size != sizes.end()) extent = {size->second};
    }
  }
  for (const auto& [name, size] : sizes) {
    if (!names.contains(name)) {
      invalid("no input has a dimension named '", name, "'",
              did_you_mean(name, names, std::identity()), names.empty() ? "" : "; the names are ",
              join(names));
    }
    if (size < 0) invalid("the dimension '", name, "' cannot be ", size);
  }
}

}  // namespace tenon
