#include "plugins/cuda/library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <vector>

#include "tenon/plugin/error.h"

namespace tenon::cuda {
namespace {

constexpr int kMode = RTLD_NOW | RTLD_LOCAL;

std::vector<std::string> toolkit_folders() {
  std::vector<std::string> folders;
  for (const char* home : {static_cast<const char*>(secure_getenv("CUDA_HOME")), TENON_CUDA_HOME}) {
    // A relative path would load code from the working directory.
    if (home == nullptr || home[0] != '/') continue;
    for (const char* folder : {"/lib64/", "/lib/"}) folders.push_back(std::string(home) + folder);
  }
  return folders;
}

}  // namespace

Library::Library(const std::string& name, int major)
    : soname_("lib" + name + ".so." + std::to_string(major)),
      handle_(dlopen(soname_.c_str(), kMode)) {
  if (handle_ != nullptr) return;
  const std::string cause = dlerror();
  for (const std::string& folder : toolkit_folders()) {
    handle_ = dlopen((folder + soname_).c_str(), kMode);
    if (handle_ != nullptr) return;
  }
  throw plugin::Error(TENON_UNAVAILABLE,
                      "cannot load " + cause + "; install the CUDA toolkit, or set CUDA_HOME");
}

void* Library::find(const char* function) const {
  void* const address = dlsym(handle_, function);
  if (address == nullptr) throw plugin::Error(TENON_UNAVAILABLE, soname_ + " has no " + function);
  return address;
}

}  // namespace tenon::cuda
