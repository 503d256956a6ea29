#include "plugins/cuda/compiler.h"

#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <limits>
#include <vector>

#include "tenon/plugin/dialect.h"

namespace tenon::cuda {
namespace {

using plugin::Error;

struct Nvrtc {
  Nvrtc() { load_builtins(); }

  void check(nvrtcResult result, const char* action) const {
    if (result == NVRTC_SUCCESS) return;
    throw Error(result == NVRTC_ERROR_OUT_OF_MEMORY ? TENON_RESOURCE_EXHAUSTED : TENON_INTERNAL,
                std::string("cannot ") + action + ": " + nvrtcGetErrorString(result));
  }

  std::vector<int> list_architectures() const {
    int count = 0;
    check(nvrtcGetNumSupportedArchs(&count), "list NVRTC's targets");
    std::vector<int> all(count);
    check(nvrtcGetSupportedArchs(all.data()), "list NVRTC's targets");
    return all;
  }

  std::string read_version() const {
    int major = 0;
    int minor = 0;
    check(nvrtcVersion(&major, &minor), "read NVRTC's version");
    return std::to_string(major) + "." + std::to_string(minor);
  }

  // The version leaves out the patch level, which the file shows.
  std::string identify() const {
    std::error_code unknown;
    return "NVRTC " + version + " " + std::to_string(file_size(file, unknown)) + " " +
           std::to_string(last_write_time(file, unknown).time_since_epoch().count());
  }

  // NVRTC asks the loader for this library by name, which fails if the loader does not know their
  // folder. If it is not there either, NVRTC says so.
  void load_builtins() const {
    const std::filesystem::path builtins = file.parent_path() / ("libnvrtc-builtins.so." + version);
    (void)dlopen(builtins.c_str(), RTLD_NOW | RTLD_LOCAL);
  }

  plugin::Library library = load_library("nvrtc", CUDART_VERSION / 1000);
  TENON_LIBRARY_FUNCTION(nvrtcCompileProgram);
  TENON_LIBRARY_FUNCTION(nvrtcCreateProgram);
  TENON_LIBRARY_FUNCTION(nvrtcDestroyProgram);
  TENON_LIBRARY_FUNCTION(nvrtcGetCUBIN);
  TENON_LIBRARY_FUNCTION(nvrtcGetCUBINSize);
  TENON_LIBRARY_FUNCTION(nvrtcGetErrorString);
  TENON_LIBRARY_FUNCTION(nvrtcGetNumSupportedArchs);
  TENON_LIBRARY_FUNCTION(nvrtcGetPTX);
  TENON_LIBRARY_FUNCTION(nvrtcGetPTXSize);
  TENON_LIBRARY_FUNCTION(nvrtcGetProgramLog);
  TENON_LIBRARY_FUNCTION(nvrtcGetProgramLogSize);
  TENON_LIBRARY_FUNCTION(nvrtcGetSupportedArchs);
  TENON_LIBRARY_FUNCTION(nvrtcVersion);
  std::vector<int> architectures = list_architectures();  // in ascending order
  std::filesystem::path file = library.path();
  std::string version = read_version();
  std::string identity = identify();
};

const Nvrtc& nvrtc() {
  // Never destroyed, since models may outlive static destructors.
  static const Nvrtc* const functions = new Nvrtc;
  return *functions;
}

// Machine code for the GPU itself, since the driver may be too old for this compiler's PTX. For a
// GPU that the compiler does not know, PTX for the nearest below it.
std::string target_option(int architecture) {
  const std::vector<int>& known = nvrtc().architectures;
  const auto above = std::ranges::upper_bound(known, architecture);
  if (above == known.begin())
    throw Error(TENON_UNAVAILABLE, "NVRTC cannot compile for sm_" + std::to_string(architecture));
  const int nearest = *std::prev(above);
  return std::string("--gpu-architecture=") + (nearest == architecture ? "sm_" : "compute_") +
         std::to_string(nearest);
}

std::string compile(const std::string& source, const std::string& target) {
  const Nvrtc& api = nvrtc();
  nvrtcProgram program = nullptr;
  api.check(api.nvrtcCreateProgram(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr),
            "start NVRTC");
  const std::shared_ptr<_nvrtcProgram> owner(
      program, [&api](nvrtcProgram done) { (void)api.nvrtcDestroyProgram(&done); });
  const auto read = [&](auto get_size, auto get) {
    size_t size = 0;
    api.check(get_size(program, &size), "read NVRTC's result");
    std::string bytes(size, '\0');
    if (size > 0) api.check(get(program, bytes.data()), "read NVRTC's result");
    return bytes;
  };

  const std::string dialect_option(plugin::kCudaCpp.options);
  // Warnings, such as for an unused name, would crowd an error out of its message.
  const std::array options = {target.c_str(), dialect_option.c_str(), "--disable-warnings"};
  if (const nvrtcResult result = api.nvrtcCompileProgram(program, options.size(), options.data());
      result != NVRTC_SUCCESS) {
    throw Error(TENON_INTERNAL, std::string("cannot compile the kernel: ") +
                                    api.nvrtcGetErrorString(result) + ": " +
                                    read(api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog));
  }
  const std::string cubin = read(api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN);
  return cubin.empty() ? read(api.nvrtcGetPTXSize, api.nvrtcGetPTX) : cubin;
}

}  // namespace

Program::Program(int gpu, const std::string& code, const char* entry) {
  const DeviceScope scope(gpu);
  cudaLibrary_t library = nullptr;
  check(runtime().cudaLibraryLoadData(&library, code.c_str(), nullptr, nullptr, 0, nullptr, nullptr,
                                      0),
        "load the kernel");
  library_.reset(library, [gpu](cudaLibrary_t loaded) {
    release_on(gpu, [&] { return runtime().cudaLibraryUnload(loaded); });
  });
  check(runtime().cudaLibraryGetKernel(&kernel_, library, entry), "find the kernel");
}

void Program::launch(int64_t blocks, int threads, void** arguments, cudaStream_t stream) const {
  if (blocks > std::numeric_limits<int32_t>::max())
    throw Error(TENON_RESOURCE_EXHAUSTED, "the kernel needs 2^31 blocks or more");
  check(runtime().cudaLaunchKernel(kernel_, dim3(blocks), dim3(threads), arguments, 0, stream),
        "launch the kernel");
}

std::shared_ptr<const Program> Compiler::program(const std::string& source, const char* entry) {
  const std::string target = target_option(architecture_);
  const auto restore = [&](const std::string& code) -> std::shared_ptr<const Program> {
    try {
      return std::make_shared<Program>(gpu_, code, entry);
    } catch (const Error&) {
      return nullptr;  // a cause that is not the entry's will come again
    }
  };
  const auto build = [&](std::string* kept) {
    const std::string code = compile(source, target);
    if (kept != nullptr) *kept = code;
    return std::make_shared<Program>(gpu_, code, entry);
  };
  const std::string options = target + " " + std::string(plugin::kCudaCpp.options);
  return cache_.get(nvrtc().identity + "\n" + options + "\n" + source, restore, build);
}

}  // namespace tenon::cuda
