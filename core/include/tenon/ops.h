// Ops on tensors, under TensorFlow's names. Each runs at once on this thread's device, or is
// recorded if an operand is symbolic.
//
// Operands broadcast as in NumPy and must have one type, which a bare number takes from the others.
// A negative axis counts from the end. docs/ops.md has the corner cases of the arithmetic.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tenon/tensor_like.h"

namespace tenon {

// ---- Making tensors ----

// A bare number as a scalar; anything else is cast if `dtype` is given.
StatusOr<Tensor> constant(const TensorLike& value, DType dtype = DType::invalid);
StatusOr<Tensor> fill(const ShapeLike& dims, const TensorLike& value);
StatusOr<Tensor> zeros(const ShapeLike& shape, DType dtype = DType::float32);
StatusOr<Tensor> ones(const ShapeLike& shape, DType dtype = DType::float32);
StatusOr<Tensor> zeros_like(const TensorLike& x);
StatusOr<Tensor> ones_like(const TensorLike& x);
StatusOr<Tensor> range(const TensorLike& start, const TensorLike& limit,
                       const TensorLike& delta = 1);

// ---- Views: eagerly, these copy nothing that is dense ----

// Returns its input, with the promise that it is the same in every call of the function that is
// being traced. All work that depends only on such values and constants is done once, and again
// only when another tensor is passed. `name` is for errors. A resource is INVALID_ARGUMENT.
StatusOr<Tensor> guarantee_const(const TensorLike& input, const std::string& name = "");
StatusOr<Tensor> identity(const TensorLike& x);
// One size may be -1, for what is left.
StatusOr<Tensor> reshape(const TensorLike& x, const ShapeLike& shape);
StatusOr<Tensor> expand_dims(const TensorLike& x, int axis);
// Without axes, it removes all those of size 1.
StatusOr<Tensor> squeeze(const TensorLike& x, const std::optional<Ints>& axes = std::nullopt);

// ---- Moving elements ----

// As int32. Unlike `Tensor::shape`, it leaves a trace's dimensions symbolic.
StatusOr<Tensor> shape(const TensorLike& x);
// Without `perm`, it reverses the axes.
StatusOr<Tensor> transpose(const TensorLike& x, const std::optional<Ints>& perm = std::nullopt);
StatusOr<Tensor> broadcast_to(const TensorLike& x, const ShapeLike& shape);
StatusOr<Tensor> concat(const std::vector<TensorLike>& values, int axis);
StatusOr<Tensor> stack(const std::vector<TensorLike>& values, int axis = 0);
StatusOr<Tensor> gather(const TensorLike& params, const TensorLike& indices, int axis = 0);
// `paddings` has the amounts before and after each axis.
StatusOr<Tensor> pad(const TensorLike& x, const std::vector<std::pair<int64_t, int64_t>>& paddings,
                     const TensorLike& constant_values = 0);
StatusOr<Tensor> where(const TensorLike& condition, const TensorLike& x, const TensorLike& y);

// One item of a subscript, with its meaning in Python.
struct Subscript {
  enum Kind { kRange, kIndex, kNewAxis, kEllipsis };

  std::optional<int64_t> start;  // or the index
  std::optional<int64_t> stop;
  int64_t step = 1;
  Kind kind = kRange;
};
StatusOr<Tensor> strided_slice(const TensorLike& x, const std::vector<Subscript>& subscripts);

// ---- Elementwise ----

StatusOr<Tensor> cast(const TensorLike& x, DType dtype);

StatusOr<Tensor> abs(const TensorLike& x);
StatusOr<Tensor> ceil(const TensorLike& x);
StatusOr<Tensor> conj(const TensorLike& x);
StatusOr<Tensor> cos(const TensorLike& x);
StatusOr<Tensor> erf(const TensorLike& x);
StatusOr<Tensor> exp(const TensorLike& x);
StatusOr<Tensor> floor(const TensorLike& x);
StatusOr<Tensor> gelu(const TensorLike& x, bool approximate = false);
StatusOr<Tensor> imag(const TensorLike& x);
StatusOr<Tensor> invert(const TensorLike& x);
StatusOr<Tensor> is_nan(const TensorLike& x);
StatusOr<Tensor> log(const TensorLike& x);
StatusOr<Tensor> logical_not(const TensorLike& x);
StatusOr<Tensor> negative(const TensorLike& x);
StatusOr<Tensor> real(const TensorLike& x);
StatusOr<Tensor> relu(const TensorLike& x);
StatusOr<Tensor> round(const TensorLike& x);
StatusOr<Tensor> rsqrt(const TensorLike& x);
StatusOr<Tensor> sigmoid(const TensorLike& x);
StatusOr<Tensor> sign(const TensorLike& x);
StatusOr<Tensor> sin(const TensorLike& x);
StatusOr<Tensor> sqrt(const TensorLike& x);
StatusOr<Tensor> square(const TensorLike& x);
StatusOr<Tensor> tanh(const TensorLike& x);

StatusOr<Tensor> add(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> subtract(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> multiply(const TensorLike& x, const TensorLike& y);
// Integers give floats: float32 up to 16 bits, and float64 above.
StatusOr<Tensor> divide(const TensorLike& x, const TensorLike& y);
// These two round towards minus infinity, as Python does.
StatusOr<Tensor> floordiv(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> floormod(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> pow(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> minimum(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> maximum(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> complex(const TensorLike& real, const TensorLike& imag);
StatusOr<Tensor> clip_by_value(const TensorLike& x, const TensorLike& low, const TensorLike& high);

StatusOr<Tensor> equal(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> not_equal(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> less(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> less_equal(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> greater(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> greater_equal(const TensorLike& x, const TensorLike& y);

// The bitwise ops take bool too.
StatusOr<Tensor> bitwise_and(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> bitwise_or(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> bitwise_xor(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> logical_and(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> logical_or(const TensorLike& x, const TensorLike& y);
StatusOr<Tensor> logical_xor(const TensorLike& x, const TensorLike& y);

inline StatusOr<Tensor> operator-(const TensorLike& x) { return negative(x); }
inline StatusOr<Tensor> operator+(const TensorLike& x, const TensorLike& y) { return add(x, y); }
inline StatusOr<Tensor> operator-(const TensorLike& x, const TensorLike& y) {
  return subtract(x, y);
}
inline StatusOr<Tensor> operator*(const TensorLike& x, const TensorLike& y) {
  return multiply(x, y);
}
inline StatusOr<Tensor> operator/(const TensorLike& x, const TensorLike& y) { return divide(x, y); }
inline StatusOr<Tensor> operator%(const TensorLike& x, const TensorLike& y) {
  return floormod(x, y);
}

// ---- Products and reductions ----

StatusOr<Tensor> matmul(const TensorLike& a, const TensorLike& b, bool transpose_a = false,
                        bool transpose_b = false);

// Without axes, these reduce them all.
StatusOr<Tensor> reduce_sum(const TensorLike& x, const std::optional<Ints>& axes = std::nullopt,
                            bool keepdims = false);
StatusOr<Tensor> reduce_prod(const TensorLike& x, const std::optional<Ints>& axes = std::nullopt,
                             bool keepdims = false);
StatusOr<Tensor> reduce_min(const TensorLike& x, const std::optional<Ints>& axes = std::nullopt,
                            bool keepdims = false);
StatusOr<Tensor> reduce_max(const TensorLike& x, const std::optional<Ints>& axes = std::nullopt,
                            bool keepdims = false);
StatusOr<Tensor> reduce_mean(const TensorLike& x, const std::optional<Ints>& axes = std::nullopt,
                             bool keepdims = false);
StatusOr<Tensor> reduce_all(const TensorLike& x, const std::optional<Ints>& axes = std::nullopt,
                            bool keepdims = false);
StatusOr<Tensor> reduce_any(const TensorLike& x, const std::optional<Ints>& axes = std::nullopt,
                            bool keepdims = false);

// The first such position, as int64. NaN counts as both the largest and the smallest.
StatusOr<Tensor> argmax(const TensorLike& x, int axis = 0);
StatusOr<Tensor> argmin(const TensorLike& x, int axis = 0);
StatusOr<Tensor> cumsum(const TensorLike& x, int axis = 0);
StatusOr<Tensor> softmax(const TensorLike& x, int axis = -1);
StatusOr<Tensor> log_softmax(const TensorLike& x, int axis = -1);

// Frees the arenas that eager ops and functions keep for later calls, and the compiled eager ops.
void release_memory();

}  // namespace tenon
