#include "plugins/cuda/library.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <sstream>
#include <vector>

namespace tenon::cuda {
namespace {

// Relative ones are left out: they would load code from the working directory.
std::vector<std::string> folders_in(const char* variable) {
  const char* const value = secure_getenv(variable);
  std::istringstream list(value != nullptr ? value : "");
  std::vector<std::string> folders;
  for (std::string folder; std::getline(list, folder, ':');) {
    if (folder.starts_with('/')) folders.push_back(folder);
  }
  return folders;
}

// The first of the folders that has it, joined with `file`, or else nothing.
std::string find_file(const std::vector<std::string>& folders, const std::string& file) {
  for (std::string path : folders) {
    path.append("/").append(file);
    if (access(path.c_str(), F_OK) == 0) return path;
  }
  return "";
}

// A process has one library of a name. PyTorch may be imported later, and needs the versions in
// its own wheels, so they come before the system's.
std::string choose_file(const std::string& soname, const std::string& wheel_folder) {
  if (dlopen(soname.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) return soname;
  if (!find_file(folders_in("LD_LIBRARY_PATH"), soname).empty()) return soname;
  const std::string file =
      find_file(folders_in("TENON_NVIDIA_WHEELS"), wheel_folder + "/lib/" + soname);
  return file.empty() ? soname : file;
}

}  // namespace

plugin::Library load_library(const std::string& name, int major) {
  std::vector<std::string> toolkits = folders_in("CUDA_HOME");
  toolkits.insert(toolkits.end(), {TENON_CUDA_HOME, "/usr/local/cuda", "/opt/cuda"});
  std::vector<std::string> folders;
  for (const std::string& toolkit : toolkits) {
    for (const char* folder : {"/lib64", "/lib"}) folders.push_back(toolkit + folder);
  }
  const std::string soname = "lib" + name + ".so." + std::to_string(major);
  const bool is_cudnn = name == "cudnn";
  return {choose_file(soname, is_cudnn ? name : "cu" + std::to_string(major)),
          std::string("install ") + (is_cudnn ? "NVIDIA's wheel of cuDNN" : "tenon-runtime[cuda]") +
              " with pip, or install the CUDA toolkit and set CUDA_HOME",
          folders};
}

}  // namespace tenon::cuda
