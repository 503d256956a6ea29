#include "plugins/cpu/kernels.h"

namespace tenon::cpu {

void add_indexing_kernels(Registrar& /*registrar*/) {}

}  // namespace tenon::cpu
