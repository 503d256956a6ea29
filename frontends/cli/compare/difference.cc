#include "frontends/cli/compare/difference.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/elements.h"
#include "core/error.h"
#include "tenon/sequence.h"

namespace tenon::cli {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Attention masks hold values near the lowest float. As the scale, they would hide every error.
constexpr double kLargestScale = 1e30;

// A complex tensor as the list of its parts, which lives no longer than the tensor.
Tensor real_numbers(const Tensor& tensor) {
  if (!is_complex(tensor.dtype())) return tensor;
  return unwrap(Tensor::borrow(real_dtype(tensor.dtype()), {2 * tensor.size()}, tensor.data()));
}

double scale_of(const Tensor& numbers) {
  double scale = 0;
  for (int64_t i = 0; i < numbers.size(); ++i) {
    const double magnitude = std::abs(element_as_double(numbers, i));
    if (magnitude < kLargestScale) scale = std::max(scale, magnitude);
  }
  return scale;
}

double error_at(const Tensor& actual, const Tensor& expected, int64_t i, double scale) {
  const double a = element_as_double(actual, i);
  const double e = element_as_double(expected, i);
  if (a == e) {
    // Unequal integers of 64 bits may round to one double.
    const bool hidden =
        is_integer(actual.dtype()) && element_as_int(actual, i) != element_as_int(expected, i);
    return hidden ? 1 / scale : 0;
  }
  if (std::isnan(a) && std::isnan(e)) return 0;
  if (!std::isfinite(a) || !std::isfinite(e)) return kInfinity;
  // Where all that is expected is 0, the distance itself has to do.
  const double magnitude = std::max(scale, std::abs(e));
  return std::abs(a - e) / (magnitude > 0 ? magnitude : 1);
}

Difference at_element(double error, const Tensor& actual, const Tensor& expected, int64_t i) {
  return {error, cat("element ", i, " is ", format_element(actual, i), ", expected ",
                     format_element(expected, i))};
}

}  // namespace

Difference measure(const Tensor& actual, const Tensor& expected) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return {kInfinity, cat("it is ", type_string(actual), ", expected ", type_string(expected))};
  }
  if (is_sequence(actual) && is_sequence(expected)) {
    const std::vector<Tensor> got = unwrap(sequence_elements(actual));
    const std::vector<Tensor> wanted = unwrap(sequence_elements(expected));
    if (got.size() != wanted.size())
      return {kInfinity, cat("it has ", got.size(), " tensors, expected ", wanted.size())};
    Difference largest;
    for (size_t i = 0; i < got.size(); ++i)
      largest = std::ranges::max(largest, measure(got[i], wanted[i]), {}, &Difference::error);
    return largest;
  }
  if (info(actual.dtype()).bits == 0) {
    for (int64_t i = 0; i < actual.size(); ++i) {
      if (format_element(actual, i) != format_element(expected, i))
        return at_element(kInfinity, actual, expected, i);
    }
    return {};
  }
  const Tensor a = real_numbers(actual);
  const Tensor e = real_numbers(expected);
  const double scale = scale_of(e);
  double largest = 0;
  int64_t worst = 0;
  for (int64_t i = 0; i < a.size(); ++i) {
    const double error = error_at(a, e, i, scale);
    if (error <= largest) continue;
    largest = error;
    worst = i;
  }
  if (largest == 0) return {};
  return at_element(largest, actual, expected, is_complex(actual.dtype()) ? worst / 2 : worst);
}

double tolerance_for(std::string_view precision) {
  // TF32 has the mantissa of float16.
  const DType dtype =
      precision == "tf32" ? DType::float16 : as_dtype(precision).value_or(DType::invalid);
  switch (real_dtype(dtype)) {
    case DType::float64:
      return 1e-12;
    case DType::float32:
      return 1e-4;
    case DType::float16:
      return 1e-2;
    case DType::bfloat16:
      return 5e-2;
    default:
      return dtype != DType::invalid && is_floating(dtype) ? 0.25 : 0;
  }
}

}  // namespace tenon::cli
