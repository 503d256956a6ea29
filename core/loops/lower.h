// Lowers one elementwise, movement or reduction op to a loop program.
#pragma once

#include <memory>

#include "core/graph/graph.h"
#include "core/loops/loop_program.h"

namespace tenon {

// Null if the node has no such form. The program's inputs and output are the node's.
std::unique_ptr<const LoopProgram> lower_to_loops(const Node& node);

}  // namespace tenon
