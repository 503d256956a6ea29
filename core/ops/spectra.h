// Fourier transforms along the last axis but one. The last holds a real number, or the two parts of
// a complex one. Operands are cut short or filled with zeros, to suit a signal of `length`.
#pragma once

#include "core/graph/graph.h"

namespace tenon {

// If `one_sided`, without the frequencies that mirror others.
Value spectrum(Value x, const Dim& length, bool one_sided);
// The inverses. The second gives a real signal.
Value signal_of(Value x, const Dim& length);
Value signal_of_one_side(Value x, const Dim& length);

}  // namespace tenon
