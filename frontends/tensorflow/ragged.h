// What the rules for ragged tensors and for strings share.
#pragma once

#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

// The number in a scalar input, which must not be negative.
Dim count_input(TfNode& node, size_t index, std::string_view what);

// The int64 lengths of the rows that `splits` cuts `total` values into. The run fails unless they
// ascend from 0 to `total`.
Value row_lengths(TfNode& node, Value splits, const Dim& total);

}  // namespace tenon::tensorflow
