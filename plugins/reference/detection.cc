#include "plugins/reference/kernels.h"

namespace tenon::reference {

void add_detection_kernels(Registrar& /*registrar*/) {}

}  // namespace tenon::reference
