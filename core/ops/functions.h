// Elementary functions that are no ops, written in the primitives. Each takes float32 or float64,
// and is within a few units in the last place over its whole range.
#pragma once

#include "core/graph/graph.h"

namespace tenon {

Value log1p(Value x);
Value expm1(Value x);

Value tan(Value x);
Value asin(Value x);
Value acos(Value x);
Value atan(Value x);
Value atan2(Value y, Value x);

Value sinh(Value x);
Value cosh(Value x);
Value asinh(Value x);
Value acosh(Value x);
Value atanh(Value x);

// x, or alpha * expm1(x) below 0
Value elu(Value x, double alpha);
// log(1 + exp(x))
Value softplus(Value x);
// x * tanh(softplus(x))
Value mish(Value x);
// x * sigmoid(alpha * x)
Value swish(Value x, double alpha);

// log(sum(exp(x))). The axes stay, with size 1.
Value log_sum_exp(Value x, const Ints& axes);

// The mean square of the distances from the mean. The axes stay, with size 1.
Value variance(Value x, const Ints& axes);

// These take any numbers. The remainder has the sign of the divisor.
Value floored_quotient(Value a, Value b);
Value floored_remainder(Value a, Value b);
Value conjugate(Value x);

}  // namespace tenon
