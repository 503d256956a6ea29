#include "core/ops/op_def.h"

namespace tenon {

std::vector<OpDef> control_ops() { return {}; }

}  // namespace tenon
