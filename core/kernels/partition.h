// Nodes that a graph compiler runs as one kernel, with their values numbered as it sees them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/graph/graph.h"

namespace tenon {

struct Partition {
  struct Member {
    const Node* node;
    std::vector<int32_t> inputs;  // -1 where absent
    std::vector<int32_t> outputs;
  };

  // `nodes` are in order. `results` are those of their values that anything else reads.
  Partition(const std::vector<const Node*>& nodes, const Values& results);

  std::vector<Member> members;
  Values inputs;  // none is a view
  std::vector<int32_t> outputs;
  int32_t num_values = 0;
  std::string key;
};

}  // namespace tenon
