#include "core/ops/op_def.h"

namespace tenon {

std::vector<OpDef> quantization_ops() { return {}; }

}  // namespace tenon
