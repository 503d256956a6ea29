// Sequences of tensors, as inputs and outputs of models.
#pragma once

#include <vector>

#include "tenon/status.h"
#include "tenon/tensor.h"

namespace tenon {

// A sequence is a scalar of type `variant`. Its elements have one type, and any shapes; it shares
// their storage.
StatusOr<Tensor> make_sequence(const std::vector<Tensor>& elements);

bool is_sequence(const Tensor& tensor);

StatusOr<std::vector<Tensor>> sequence_elements(const Tensor& sequence);

}  // namespace tenon
