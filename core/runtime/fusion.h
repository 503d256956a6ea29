// Groups the nodes of a run into regions, each of which becomes one kernel.
#pragma once

#include <vector>

#include "core/runtime/plan.h"

namespace tenon {

// `nodes` are those that a run computes, in order. Adds the plan's fusions, and gives the order of
// steps: a fusion's node stands where its last member stood, and its other members are gone.
std::vector<const Node*> fuse(const std::vector<const Node*>& nodes, const Placer& placer,
                              Plan& plan);

}  // namespace tenon
