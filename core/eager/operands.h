// What the public ops share: from their parameters to a dispatch, and from there to a status.
#pragma once

#include <array>
#include <span>

#include "core/eager/dispatch.h"
#include "core/error.h"
#include "tenon/ops.h"

namespace tenon {

// The type that bare numbers among these take: the first tensor's, or else the widest of their own.
DType common_dtype(std::span<const TensorLike* const> operands);

inline Tensor tensor_of(const TensorLike& operand, DType dtype = DType::invalid) {
  const Tensor* tensor = operand.tensor();
  return tensor != nullptr ? *tensor : unwrap(operand.to_tensor(dtype));
}

template <typename... Operands>
std::array<Tensor, sizeof...(Operands)> of_one_type(const Operands&... operands) {
  const DType dtype = common_dtype(std::array{&operands...});
  return {tensor_of(operands, dtype)...};
}

// Operands of one type.
template <typename... Operands>
StatusOr<Tensor> call_op(const OpRule& rule, const Ints& params, const Operands&... operands) {
  return catching([&] { return dispatch(rule, of_one_type(operands...), params); });
}

}  // namespace tenon
