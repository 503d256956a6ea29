#include "core/ops/op_def.h"

namespace tenon {

std::vector<OpDef> random_ops() { return {}; }

}  // namespace tenon
