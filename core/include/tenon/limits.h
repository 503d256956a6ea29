// Limits on what a file may ask for. They hold for the process, and any thread may change them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "tenon/status.h"

namespace tenon::config {

// By name, such as "nodes". What is past one is refused with RESOURCE_EXHAUSTED.
std::map<std::string, int64_t> limits();
Status set_limit(std::string_view name, int64_t value);

}  // namespace tenon::config
