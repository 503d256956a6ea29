// Finds NVIDIA's libraries, which are loaded while running so that the plugin loads on any machine.
#pragma once

#include <string>

#include "tenon/plugin/library.h"

namespace tenon::cuda {

// Looks for lib`name`.so.`major` where the system's loader does, then under $CUDA_HOME, then in
// the toolkit that the plugin was built with. UNAVAILABLE if it is in none of them.
plugin::Library load_library(const std::string& name, int major);

}  // namespace tenon::cuda
