#include "core/eager/operands.h"

#include <algorithm>

namespace tenon {

DType common_dtype(std::span<const TensorLike* const> operands) {
  for (const TensorLike* operand : operands) {
    if (operand->tensor() != nullptr) return operand->dtype();
  }
  for (const DType widest :
       {DType::complex128, DType::float32, DType::uint64, DType::int64, DType::int32}) {
    if (std::ranges::count(operands, widest, &TensorLike::dtype) > 0) return widest;
  }
  return DType::invalid;
}

}  // namespace tenon
