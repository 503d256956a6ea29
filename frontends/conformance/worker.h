// The child, which is the only process that loads the plugin.
#pragma once

#include "frontends/conformance/report.h"

namespace tenon::conformance {

// Runs the cases from `first_case` on, tells of them through `pipe`, and ends the process.
[[noreturn]] void work(const Request& request, size_t first_case, int pipe) noexcept;

}  // namespace tenon::conformance
