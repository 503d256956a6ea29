// When two devices agree: the error that a precision allows, and the comparison of tensors.
//
// A precision is what StepInfo::precision holds: the name of a type, or "tf32".
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "tenon/tensor.h"

namespace tenon::conformance {

struct FloatFormat {
  double epsilon;  // the step from 1 to the next number
  double smallest_normal;
  double largest;
};

// Nothing for a precision that is no float, or is unknown. A complex type has that of its parts.
std::optional<FloatFormat> float_format(std::string_view precision);

// Whether both are floats, and `precision` has fewer digits than `other`.
bool is_coarser(std::string_view precision, std::string_view other);

enum class Accuracy {
  kExact,     // moves values, or rounds correctly
  kRelative,  // a function or a product: the error follows each result
  kSum,      // terms may cancel, so the error follows their size; rounded once to the result's type
  kFormula,  // the same, but each part may be rounded to that type
};

struct Computation {
  Accuracy accuracy = Accuracy::kExact;
  double terms = 1;  // how many values are combined into one result
  double scale = 1;  // how large they are
};

// A result may be off by `absolute + relative * |expected|`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
  double overflow = HUGE_VAL;  // one that might be larger than this may be infinite
};

// For a result of type `dtype` that was computed at `precision`. Zero unless it is a float.
Tolerance tolerance_for(DType dtype, std::string_view precision, const Computation& computation);

// How two dense tensors differ, or nothing if they agree. NaN equals NaN, and 0 equals -0.
std::optional<std::string> find_mismatch(const Tensor& actual, const Tensor& expected,
                                         const Tolerance& tolerance);

// The largest error among finite real numbers, as a fraction of the largest that is expected.
double relative_error(const Tensor& actual, const Tensor& expected);

}  // namespace tenon::conformance
