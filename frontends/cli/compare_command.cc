#include "core/error.h"
#include "frontends/cli/commands.h"

namespace tenon::cli {

void compare_devices(const Arguments& /*arguments*/) { unimplemented("this command"); }

}  // namespace tenon::cli
