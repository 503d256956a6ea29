// Groups the nodes that a graph compiler has claimed.
#pragma once

#include <vector>

#include "core/runtime/plan.h"

namespace tenon {

// Gives `nodes`, which are in order, with a partition in the place of each group. Claimed work that
// would cost more in transfers than it saves goes back to the host.
std::vector<const Node*> form_partitions(std::vector<const Node*> nodes, const Placer& placer,
                                         Plan& plan);

}  // namespace tenon
