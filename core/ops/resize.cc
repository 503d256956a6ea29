#include "core/ops/op_def.h"

namespace tenon {

std::vector<OpDef> resize_ops() { return {}; }

}  // namespace tenon
