// Checks what a caller feeds against a model's signature.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tenon/model.h"

namespace tenon {

// Throws, listing the inputs, if there is none of that name.
size_t input_position(const Signature& signature, const std::string& name);

// In the signature's order, with an empty tensor for each one that is not given.
std::vector<Tensor> inputs_in_order(const Signature& signature, const NamedTensors& inputs);
// The same for outputs, except that no targets give an empty list.
std::vector<Tensor> targets_in_order(const Signature& signature, const NamedTensors& targets);

void check_inputs(const Signature& signature, std::span<const Tensor> inputs);
// All that can be known before the outputs' shapes are.
void check_targets(const Signature& signature, std::span<const Tensor> targets);

// Narrows the declared shape of an input; -1 leaves a dimension as it is.
void fix_shape(Signature& signature, const std::string& name, const Ints& shape);
// The same for every dimension with one of these names.
void fix_dims(Signature& signature, const std::map<std::string, int64_t>& sizes);

}  // namespace tenon
