// What ops accept in the place of a tensor or a shape. Both are for parameters only.
#pragma once

#include <complex>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <variant>

#include "tenon/tensor.h"

namespace tenon {

class Variable;

// NOLINTBEGIN(google-explicit-constructor)

// A tensor, a variable's value, a bare number, or the result of another op. A failed result fails
// the op that it is given to, so an expression needs one check, at its end.
class TensorLike {
 public:
  TensorLike(Tensor tensor) : value_(std::move(tensor)) {}
  TensorLike(StatusOr<Tensor> result);
  TensorLike(const Variable& variable);
  TensorLike(std::complex<double> number) : value_(number) {}
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  TensorLike(T number) {
    if constexpr (std::is_same_v<T, bool>) {
      value_ = number;
    } else if constexpr (std::is_floating_point_v<T>) {
      value_ = static_cast<double>(number);
    } else if constexpr (std::is_signed_v<T>) {
      value_ = static_cast<int64_t>(number);
    } else {
      value_ = static_cast<uint64_t>(number);
    }
  }

  // Null for a bare number and for a failure.
  const Tensor* tensor() const { return std::get_if<Tensor>(&value_); }
  // For a bare number, the type that TensorFlow gives it: bool, int32 (int64 if it must), float32
  // or complex128.
  DType dtype() const;
  // A bare number becomes `dtype`, if that is given. It is an error if the type cannot hold a whole
  // number, or is of a lower kind: an integer type for 2.0. A tensor keeps its own type.
  StatusOr<Tensor> to_tensor(DType dtype = DType::invalid) const;

 private:
  std::variant<Tensor, Status, bool, int64_t, uint64_t, double, std::complex<double>> value_;
};

// A list of sizes, or a vector of int32 or int64.
class ShapeLike {
 public:
  ShapeLike(const Ints& sizes) : sizes_(Tensor::from_values({std::ssize(sizes)}, sizes)) {}
  ShapeLike(std::initializer_list<int64_t> sizes) : ShapeLike(Ints(sizes)) {}
  ShapeLike(const Tensor& sizes) : sizes_(sizes) {}
  ShapeLike(StatusOr<Tensor> sizes) : sizes_(std::move(sizes)) {}

  const StatusOr<Tensor>& to_tensor() const { return sizes_; }

 private:
  StatusOr<Tensor> sizes_;
};

// NOLINTEND(google-explicit-constructor)

}  // namespace tenon
