// How far one result is from another, and how far it may be.
#pragma once

#include <string>
#include <string_view>

#include "tenon/tensor.h"

namespace tenon::cli {

struct Difference {
  // The largest distance between two elements, as a share of the largest expected magnitude. It is
  // infinite if the types differ, or if a value that is not finite has no match.
  double error = 0;
  // Such as "element 3 is 1.5, expected 2"; empty if there is no error.
  std::string where;
};

// Both tensors must be dense.
Difference measure(const Tensor& actual, const Tensor& expected);

// The error that is allowed to work in "tf32" or in the type of that name; 0 if it must be exact.
double tolerance_for(std::string_view precision);

}  // namespace tenon::cli
