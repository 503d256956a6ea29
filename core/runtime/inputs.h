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
std::vector<Tensor> in_order(const Signature& signature, const NamedTensors& inputs);

void check_inputs(const Signature& signature, std::span<const Tensor> inputs);

// Replaces the declared shape of an input by one that fits it.
void fix_shape(Signature& signature, const std::string& name, const Ints& shape);

}  // namespace tenon
