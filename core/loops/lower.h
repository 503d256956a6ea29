// Lowers elementwise, movement and reduction ops to loop programs.
#pragma once

#include <memory>

#include "core/graph/graph.h"
#include "core/loops/loop_program.h"
#include "core/loops/region.h"

namespace tenon {

// Null if the node has no such form. The program's inputs and output are the node's.
std::unique_ptr<const LoopProgram> lower_to_loops(const Node& node);

// The program's outputs are the region's, and what it reads from memory is appended to `inputs`.
// Scalar literals and sizes become a part of it.
std::unique_ptr<const LoopProgram> lower_to_loops(const Region& region, Values& inputs);

}  // namespace tenon
