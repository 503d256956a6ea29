#include "tenon/tensor_like.h"

#include "core/elements.h"
#include "core/error.h"
#include "tenon/variable.h"

namespace tenon {
namespace {

template <typename Whole>
Tensor whole_number(Whole number, DType dtype) {
  if (is_floating(dtype) || is_complex(dtype))
    return scalar_tensor(dtype, static_cast<double>(number));
  Tensor tensor = unwrap(Tensor::allocate(dtype, {}));
  set_element(tensor, 0, static_cast<int64_t>(number));
  // The second test tells the upper half of uint64 from the negative numbers.
  if (element_as_int(tensor, 0) != static_cast<int64_t>(number) ||
      (element_as_double(tensor, 0) < 0) != std::cmp_less(number, 0)) {
    invalid(name(dtype), " cannot hold ", number);
  }
  return tensor;
}

struct Converter {
  Tensor operator()(const Tensor& tensor) const { return tensor; }
  Tensor operator()(const Status& status) const { return unwrap<Tensor>(status); }
  Tensor operator()(bool flag) const { return scalar_tensor(dtype, flag ? 1 : 0); }
  Tensor operator()(int64_t number) const { return whole_number(number, dtype); }
  Tensor operator()(uint64_t number) const { return whole_number(number, dtype); }
  Tensor operator()(double number) const {
    if (!is_floating(dtype) && !is_complex(dtype)) {
      invalid("the float ", format_double(number), " cannot become ", name(dtype),
              "; cast one side");
    }
    return scalar_tensor(dtype, number);
  }
  Tensor operator()(std::complex<double> number) const {
    if (!is_complex(dtype))
      invalid("a complex number cannot become ", name(dtype), "; cast one side");
    return unwrap(dtype == DType::complex128
                      ? Tensor::from_values({}, std::vector{number})
                      : Tensor::from_values({}, std::vector{std::complex<float>(number)}));
  }

  DType dtype;
};

struct OwnType {
  DType operator()(const Tensor& tensor) const { return tensor.dtype(); }
  DType operator()(const Status& /*status*/) const { return DType::invalid; }
  DType operator()(bool /*flag*/) const { return DType::bool_; }
  DType operator()(double /*number*/) const { return DType::float32; }
  DType operator()(std::complex<double> /*number*/) const { return DType::complex128; }
  template <std::integral Whole>
  DType operator()(Whole number) const {
    if (std::in_range<int32_t>(number)) return DType::int32;
    return std::in_range<int64_t>(number) ? DType::int64 : DType::uint64;
  }
};

}  // namespace

TensorLike::TensorLike(StatusOr<Tensor> result) {
  if (result.ok()) {
    value_ = *std::move(result);
  } else {
    value_ = result.status();
  }
}

TensorLike::TensorLike(const Variable& variable) : value_(variable.read_value()) {}

DType TensorLike::dtype() const { return std::visit(OwnType(), value_); }

StatusOr<Tensor> TensorLike::to_tensor(DType dtype) const {
  return catching([&] {
    return std::visit(Converter{dtype == DType::invalid ? this->dtype() : dtype}, value_);
  });
}

}  // namespace tenon
