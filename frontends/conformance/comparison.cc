#include "frontends/conformance/comparison.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cstring>

#include "core/elements.h"
#include "core/error.h"

namespace tenon::conformance {
namespace {

constexpr FloatFormat kFloat32 = {FLT_EPSILON, FLT_MIN, FLT_MAX};
constexpr FloatFormat kFloat64 = {DBL_EPSILON, DBL_MIN, DBL_MAX};

constexpr std::array<std::pair<std::string_view, FloatFormat>, 13> kFormats = {{
    {"float32", kFloat32},
    {"float64", kFloat64},
    {"complex64", kFloat32},
    {"complex128", kFloat64},
    {"tf32", {0x1p-10, FLT_MIN, 0x1.ffcp127}},
    {"bfloat16", {0x1p-7, FLT_MIN, 0x1.fep127}},
    {"float16", {0x1p-10, 0x1p-14, 65504}},
    {"float8_e5m2", {0x1p-2, 0x1p-14, 57344}},
    {"float8_e5m2fnuz", {0x1p-2, 0x1p-15, 57344}},
    {"float8_e4m3fn", {0x1p-3, 0x1p-6, 448}},
    {"float8_e4m3fnuz", {0x1p-3, 0x1p-7, 240}},
    {"float8_e4m3b11fnuz", {0x1p-3, 0x1p-10, 30}},
    {"float4_e2m1fn", {0x1p-1, 1, 6}},
}};

// What OpenCL allows its least accurate functions, pow and erf.
constexpr double kFunctionUlps = 16;
// What a few operations in a row lose, when each is rounded to a short format.
constexpr double kRoundings = 4;

bool numbers_agree(double actual, double expected, double size, const Tolerance& tolerance) {
  if (actual == expected) return true;
  if (!std::isfinite(expected)) return std::isnan(actual) && std::isnan(expected);
  const double allowed = tolerance.absolute + tolerance.relative * size;
  if (std::isinf(actual) && std::signbit(actual) == std::signbit(expected)) {
    return std::abs(expected) + allowed > tolerance.overflow && allowed > tolerance.absolute;
  }
  return std::abs(actual - expected) <= allowed;
}

std::complex<double> complex_at(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() == DType::complex64) return tensor.values<std::complex<float>>()[index];
  return tensor.values<std::complex<double>>()[index];
}

const char* address_of(const Tensor& tensor, int64_t offset) {
  return static_cast<const char*>(tensor.data()) + offset;
}

bool elements_agree(const Tensor& actual, const Tensor& expected, int64_t index,
                    const DTypeInfo& type, const Tolerance& tolerance) {
  if (type.bits >= 8 && std::memcmp(address_of(actual, index * type.size()),
                                    address_of(expected, index * type.size()), type.size()) == 0) {
    return true;
  }
  if (type.kind == DTypeClass::kFloating) {
    const double wanted = element_as_double(expected, index);
    return numbers_agree(element_as_double(actual, index), wanted, std::abs(wanted), tolerance);
  }
  if (type.kind == DTypeClass::kComplex) {
    const std::complex<double> got = complex_at(actual, index);
    const std::complex<double> wanted = complex_at(expected, index);
    return numbers_agree(got.real(), wanted.real(), std::abs(wanted), tolerance) &&
           numbers_agree(got.imag(), wanted.imag(), std::abs(wanted), tolerance);
  }
  return type.bits < 8 && format_element(actual, index) == format_element(expected, index);
}

// A bool that is neither 0 nor 1 is shown as it is.
std::string element_text(const Tensor& tensor, int64_t index) {
  if (tensor.dtype() != DType::bool_) return format_element(tensor, index);
  return cat(static_cast<int>(static_cast<uint8_t>(*address_of(tensor, index))));
}

Ints coordinates(int64_t index, const Ints& shape) {
  Ints result(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    result[axis] = index % shape[axis];
  return result;
}

}  // namespace

std::optional<FloatFormat> float_format(std::string_view precision) {
  for (const auto& [name, format] : kFormats) {
    if (name == precision) return format;
  }
  return std::nullopt;
}

bool is_coarser(std::string_view precision, std::string_view other) {
  const std::optional<FloatFormat> first = float_format(precision);
  const std::optional<FloatFormat> second = float_format(other);
  return first && second && first->epsilon > second->epsilon;
}

Tolerance tolerance_for(DType dtype, std::string_view precision, const Computation& computation) {
  const std::optional<FloatFormat> stored = float_format(name(dtype));
  if (!stored) return {};
  // Narrow types are computed in float32. A device may flush that type's subnormal results to zero.
  const FloatFormat& working = is_coarser("float32", name(dtype)) ? kFloat64 : kFloat32;
  const double narrow = stored->epsilon > working.epsilon ? stored->epsilon : 0;
  Tolerance tolerance{.absolute = working.smallest_normal, .overflow = stored->largest};

  const auto [accuracy, terms, scale] = computation;
  const double spread = std::sqrt(std::max(terms, 1.0));
  const bool cancels = accuracy == Accuracy::kSum || accuracy == Accuracy::kFormula;
  if (accuracy != Accuracy::kExact) {
    tolerance.relative = (kFunctionUlps + spread - 1) * working.epsilon + narrow;
    tolerance.absolute += narrow * stored->smallest_normal;
  }
  // Adding terms of either sign one by one rounds sqrt(n) times, on sums of about sqrt(n).
  if (cancels) tolerance.absolute += (kFunctionUlps + 2 * terms) * scale * working.epsilon;

  double coarse = accuracy == Accuracy::kFormula ? narrow : 0;
  if (is_coarser(precision, name(dtype))) {
    const FloatFormat used = *float_format(precision);
    coarse = used.epsilon;
    tolerance.absolute += used.smallest_normal;
    tolerance.overflow = std::min(tolerance.overflow, used.largest);
  }
  tolerance.relative += kRoundings * coarse;
  if (cancels) tolerance.absolute += kRoundings * coarse * spread * scale;
  return tolerance;
}

std::optional<std::string> find_mismatch(const Tensor& actual, const Tensor& expected,
                                         const Tolerance& tolerance) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return cat("expected ", type_string(expected), ", got ", type_string(actual));
  }
  if (actual.size() == 0 || std::memcmp(actual.data(), expected.data(), actual.byte_size()) == 0) {
    return std::nullopt;
  }
  const DTypeInfo& type = info(actual.dtype());
  const int64_t size = actual.size();
  int64_t wrong = 0;
  int64_t first = 0;
  for (int64_t i = 0; i < size; ++i) {
    if (!elements_agree(actual, expected, i, type, tolerance) && wrong++ == 0) first = i;
  }
  if (wrong == 0) return std::nullopt;
  return cat(wrong, " of ", size, " elements differ; at [",
             join(coordinates(first, actual.shape())), "] expected ", element_text(expected, first),
             ", got ", element_text(actual, first));
}

double relative_error(const Tensor& actual, const Tensor& expected) {
  double error = 0;
  double largest = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double wanted = element_as_double(expected, i);
    const double difference = std::abs(element_as_double(actual, i) - wanted);
    if (!std::isfinite(difference)) continue;
    error = std::max(error, difference);
    largest = std::max(largest, std::abs(wanted));
  }
  return largest > 0 ? error / largest : error;
}

}  // namespace tenon::conformance
