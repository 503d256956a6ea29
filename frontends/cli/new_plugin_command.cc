#include "core/error.h"
#include "frontends/cli/commands.h"

namespace tenon::cli {

void write_new_plugin(const Arguments& /*arguments*/) { unimplemented("this command"); }

}  // namespace tenon::cli
