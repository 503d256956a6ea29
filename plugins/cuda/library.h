// Finds NVIDIA's libraries, which are loaded while running so that the plugin loads on any machine.
#pragma once

#include <string>

#include "tenon/plugin/library.h"

namespace tenon::cuda {

// Takes lib`name`.so.`major` from the first of these that has it: the process, $LD_LIBRARY_PATH,
// the wheels in $TENON_NVIDIA_WHEELS, the system's loader, $CUDA_HOME, the toolkit that the plugin
// was built with, and the usual places of a toolkit. UNAVAILABLE if none has.
plugin::Library load_library(const std::string& name, int major);

}  // namespace tenon::cuda
