#include "plugins/cuda/library.h"

#include <cstdlib>
#include <vector>

namespace tenon::cuda {

plugin::Library load_library(const std::string& name, int major) {
  std::vector<std::string> folders;
  for (const char* home : {static_cast<const char*>(secure_getenv("CUDA_HOME")), TENON_CUDA_HOME}) {
    // A relative path would load code from the working directory.
    if (home == nullptr || home[0] != '/') continue;
    for (const char* folder : {"/lib64", "/lib"}) folders.push_back(std::string(home) + folder);
  }
  return {"lib" + name + ".so." + std::to_string(major),
          "install the CUDA toolkit, or set CUDA_HOME", folders};
}

}  // namespace tenon::cuda
