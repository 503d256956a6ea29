#include "plugins/cpu/kernels.h"

namespace tenon::cpu {

void add_image_kernels(Registrar& /*registrar*/) {}

}  // namespace tenon::cpu
