// What TensorFlow's ops give, whether or not the importer has a rule for them.
#pragma once

#include <optional>

#include "frontends/tensorflow/proto.h"

namespace tenon::capi {

// The types of a node's outputs, with lists flattened; `invalid` where an attribute is missing.
// None if the op is not known.
std::optional<tensorflow::DTypes> output_types(const tensorflow::NodeDef& node);

}  // namespace tenon::capi
