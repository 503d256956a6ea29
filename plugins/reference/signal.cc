#include "plugins/reference/kernels.h"

namespace tenon::reference {

void add_signal_kernels(Registrar& /*registrar*/) {}

}  // namespace tenon::reference
