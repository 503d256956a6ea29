// Seeded random functions of three tensors.
//
// They use only arithmetic that is exact or correctly rounded, so all devices must agree exactly.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/elements.h"
#include "tenon/ops.h"
#include "tests/support/tensors.h"

namespace tenon::test {

using Result = StatusOr<Tensor>;

inline constexpr int64_t kMostElements = 40000;

class Generator {
 public:
  explicit Generator(int seed) : random_(seed) {}

  std::vector<Tensor> arguments() {
    Ints dims(1 + pick(4));
    int64_t total = 1;
    for (int64_t& dim : dims) {
      dim = one_of({0, 1, 1, 2, 3, 4, 6, 8, 17, 17, 64, 70, 1025, 1025});
      if (total * dim > kMostElements / 4 || (dim == 0 && pick(2) == 0)) dim = 2;
      total *= std::max<int64_t>(dim, 1);
    }
    std::ranges::shuffle(dims, random_);
    const DType dtype = any_type();
    std::vector tensors = {special_values(dtype, dims)};
    while (tensors.size() < 3) {
      Ints smaller(dims.begin() + (pick(2) == 0 ? 0 : pick(std::ssize(dims))), dims.end());
      for (int64_t& dim : smaller) dim = pick(4) == 0 ? 1 : dim;
      tensors.push_back(special_values(dtype, smaller));
    }
    return tensors;
  }

  std::vector<Tensor> body(std::span<const Tensor> arguments) {
    // A reshape makes the dimensions constants.
    for (const Tensor& x : arguments)
      values_.push_back(pick(3) == 0 ? unwrap(reshape(x, x.shape())) : x);
    for (int64_t ops = 2 + pick(20); ops > 0; --ops) {
      const Result result = any_op(recent());
      if (result.ok() && result->size() <= kMostElements) values_.push_back(*result);
    }
    std::vector outputs = {values_.back()};
    for (int64_t more = pick(3); more > 0; --more) outputs.push_back(recent());
    return outputs;
  }

 private:
  int64_t pick(int64_t count) { return static_cast<int64_t>(random_() % count); }
  template <typename T>
  T one_of(std::initializer_list<T> items) {
    return items.begin()[pick(std::ssize(items))];
  }

  DType any_type() {
    return one_of({float32, float32, float32, float32, int32, int32, int64, float16, bfloat16,
                   float64, uint8});
  }
  int any_axis(const Tensor& x) {
    return pick(2) == 0 ? -1 : static_cast<int>(pick(std::max(x.rank(), 1)));
  }
  Tensor recent() { return values_[values_.size() - 1 - pick(1 + pick(std::ssize(values_)))]; }
  Result partner_of(const Tensor& x) {
    return pick(5) == 0 ? constant(1 + pick(3), x.dtype()) : cast(recent(), x.dtype());
  }

  Tensor special_values(DType dtype, const Ints& dims) {
    Tensor tensor = random_tensor(dtype, dims, random_);
    for (int64_t count = tensor.size() == 0 ? 0 : pick(6); count > 0; --count) {
      set_element(tensor, pick(tensor.size()),
                  one_of<double>({NAN, INFINITY, -INFINITY, 0, -0.0, 1e-40, 3e38, -3e9, 0.5, 2.5}));
    }
    return tensor;
  }

  Result any_op(const Tensor& x) {
    const int64_t kind = pick(20);
    if (kind < 7) return binary(x);
    if (kind < 11) return unary(x);
    return kind < 17 ? moved(x) : reduced(x);
  }

  Result unary(const Tensor& x) {
    using Op = Result (*)(const TensorLike&);
    if (pick(3) == 0) return cast(x, pick(6) == 0 ? bool_ : any_type());
    return one_of<Op>(
        {negative, abs, sign, floor, ceil, round, sqrt, relu, invert, is_nan, square})(x);
  }

  Result binary(const Tensor& x) {
    using Op = Result (*)(const TensorLike&, const TensorLike&);
    const Result y = partner_of(x);
    if (pick(6) == 0) return where(one_of<Op>({less, less_equal, equal})(x, y), x, y * y);
    return one_of<Op>({add, add, subtract, multiply, multiply, divide, minimum, maximum, floordiv,
                       less, bitwise_xor, bitwise_and})(x, y);
  }

  Result moved(const Tensor& x) {
    const int axis = any_axis(x);
    const int64_t size = x.dim(axis);
    Ints dims = x.shape();
    switch (pick(8)) {
      case 0: {
        Ints perm = axis_range(0, x.rank());
        std::ranges::shuffle(perm, random_);
        return transpose(x, perm);
      }
      case 1: {
        std::vector<Subscript> subscripts(x.rank());
        for (Subscript& item : subscripts) {
          if (pick(2) == 0) item = {.start = pick(5) - 2, .step = one_of({1, 1, 2, -1, -3})};
        }
        return strided_slice(x, subscripts);
      }
      case 2:
        return concat({x, pick(2) == 0 ? partner_of(x) : -x, x}, axis);
      case 3: {
        std::vector<std::pair<int64_t, int64_t>> amounts(x.rank());
        for (auto& amount : amounts) amount = {pick(2) * pick(4), pick(2) * pick(3)};
        return pad(x, amounts, 1);
      }
      case 4: {
        // Now and then, one is out of range.
        Ints indices(pick(6));
        for (int64_t& index : indices)
          index = pick(40) == 0 ? size : pick(std::max<int64_t>(2 * size, 1)) - size;
        return gather(x, Tensor::from_values({std::ssize(indices)}, indices), axis);
      }
      case 5:
        std::ranges::shuffle(dims, random_);
        return reshape(x, pick(2) == 0 ? dims : Ints{x.size()});
      case 6:
        dims.insert(dims.begin(), pick(4));
        return broadcast_to(x, dims);
      default:
        return x + cast(range(0, gather(shape(x), -1)), x.dtype());
    }
  }

  Result reduced(const Tensor& x) {
    const std::optional<Ints> axes = pick(5) == 0 ? std::optional(Ints{-1, -2}) : Ints{any_axis(x)};
    const bool keepdims = pick(4) != 0;
    // Sums of small whole numbers are exact in any order. Adding 0 hides which zero was the
    // largest.
    const Result small = is_floating(x.dtype()) ? round(clip_by_value(x, -9, 9)) : x;
    Result total = pick(2) == 0 ? reduce_sum(small, axes, keepdims)
                                : (pick(2) == 0 ? reduce_max : reduce_min)(x, axes, keepdims);
    if (x.dtype() != bool_) total = total + 0;
    return keepdims && pick(3) != 0 ? x - total : total;
  }

  std::mt19937 random_;
  std::vector<Tensor> values_;
};

}  // namespace tenon::test
