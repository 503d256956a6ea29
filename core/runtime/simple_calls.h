// The calls that have no subgraph and one result.
#pragma once

#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "core/runtime/call.h"

namespace tenon {

using Operands = std::vector<Tensor>;
using Work = Tensor (*)(const Node& node, const Operands& operands);

// By the op's name.
std::map<std::string_view, Work> sequence_works();

// The node must outlive the call.
std::shared_ptr<const Call> make_simple_call(const Node& node);

}  // namespace tenon
