// Checks against the limits of tenon/limits.h.
#pragma once

#include <cstdint>
#include <string_view>

namespace tenon {

enum class Limit {
  kNodes,
  kOperands,
  kSubgraphDepth,
  kCallDepth,
  kFunctions,
  kNameBytes,
  kTensorBytes,
  kProtobufBytes,
  kNpyHeaderBytes,
  kSafetensorsHeaderBytes,
};

// Throws if `value` is over the limit. `what` is such as "the number of nodes".
void check_limit(Limit limit, uint64_t value, std::string_view what);

}  // namespace tenon
