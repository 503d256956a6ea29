#include "plugins/cpu/kernels.h"

namespace tenon::cpu {

void add_quantized_kernels(Registrar& /*registrar*/) {}

}  // namespace tenon::cpu
