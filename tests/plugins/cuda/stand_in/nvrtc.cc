// The stand-in's libnvrtc: it gives a kernel's source to the host's compiler.
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>
#include <sstream>
#include <string_view>

#include "tests/plugins/cuda/stand_in/gpu.h"

namespace tenon::stand_in {
namespace {

// Those of CUDA 13.0.
constexpr std::array kArchitectures = {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};

// Misaligned accesses, and indices past the end of an array, trap.
constexpr const char* kCommand =
    "'" TENON_HOST_COMPILER
    "' -std=c++20 -O1 -w -pipe -shared -fPIC -nostdinc -nostdlib"
    " -fvisibility=hidden -fno-strict-aliasing -ffp-contract=off"
    " -fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error"
    " -include '" TENON_STAND_IN_FOLDER "/prelude.inc' -o kernel.so kernel.cc -lm -lc 2>log";

struct Program {
  std::string source;
  std::string log;
  std::string cubin;
  std::string ptx;
};

Program& as_program(nvrtcProgram handle) { return *reinterpret_cast<Program*>(handle); }

std::string read_file(const std::filesystem::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

// What follows `marker`, up to `end`.
std::string text_after(const std::string& text, const std::string& marker, char end) {
  const size_t found = text.find(marker);
  require(found != std::string::npos, "a kernel must state its launch bounds");
  const size_t start = found + marker.size();
  return text.substr(start, text.find(end, start) - start);
}

std::string description_of_kernel(const std::string& source) {
  const std::string bounds = text_after(source, "__launch_bounds__(", ')');
  const std::string name = text_after(source, "__launch_bounds__(" + bounds + ") ", '(');
  const bool has_barriers =
      source.find("__sync") != std::string::npos || source.find("__shfl") != std::string::npos;
  return "\n__attribute__((visibility(\"default\"))) auto stand_in_kernel = "
         "tenon::stand_in::describe<" +
         name + ">(\"" + name + "\", " + bounds + ", " + (has_barriers ? "true" : "false") + ");\n";
}

CodeHeader target_of(std::span<const char* const> options) {
  CodeHeader header;
  bool forbids_fma = false;
  for (const std::string_view option : options) {
    forbids_fma |= option == "--fmad=false";
    if (!option.starts_with("--gpu-architecture=")) continue;
    header.is_ptx = option.find("=compute_") != std::string_view::npos ? 1 : 0;
    header.architecture = std::stoi(std::string(option.substr(option.find('_') + 1)));
  }
  require(std::ranges::count(kArchitectures, header.architecture) == 1, "the target must be known");
  require(forbids_fma, "a * b + c must not be contracted");
  return header;
}

void keep_source(const std::string& source, std::span<const char* const> options) {
  const char* const folder = std::getenv("TENON_STAND_IN_SOURCES");
  if (folder == nullptr) return;
  std::ofstream file(std::string(folder) + "/" + std::to_string(std::hash<std::string>()(source)) +
                     ".cu");
  file << "//";
  for (const char* option : options) file << ' ' << option;
  file << '\n' << source;
}

nvrtcResult compile(Program& program, std::span<const char* const> options) {
  CodeHeader header = target_of(options);
  log("compile");
  keep_source(program.source, options);
  std::string folder = std::filesystem::temp_directory_path() / "tenon_stand_in_XXXXXX";
  require(mkdtemp(folder.data()) != nullptr, "there must be a folder for temporary files");
  std::ofstream(folder + "/kernel.cc") << program.source << description_of_kernel(program.source);
  // NOLINTNEXTLINE(bugprone-command-processor)
  const int status = std::system(("cd '" + folder + "' && " + kCommand).c_str());
  program.log = read_file(folder + "/log");
  const std::string object = read_file(folder + "/kernel.so");
  std::filesystem::remove_all(folder);
  if (status != 0) return NVRTC_ERROR_COMPILATION;
  header.size = std::ssize(object);
  (header.is_ptx != 0 ? program.ptx : program.cubin) =
      std::string(reinterpret_cast<const char*>(&header), sizeof header) + object;
  return NVRTC_SUCCESS;
}

nvrtcResult give(size_t size, size_t* result) {
  *result = size;
  return NVRTC_SUCCESS;
}

nvrtcResult give(const std::string& bytes, char* result) {
  std::ranges::copy(bytes, result);
  return NVRTC_SUCCESS;
}

}  // namespace
}  // namespace tenon::stand_in

using namespace tenon::stand_in;

// The names are NVIDIA's.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

const char* nvrtcGetErrorString(nvrtcResult result) {
  return result == NVRTC_ERROR_COMPILATION ? "NVRTC_ERROR_COMPILATION" : "another error";
}

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = CUDART_VERSION / 1000;
  *minor = 0;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = kArchitectures.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* architectures) {
  std::ranges::copy(kArchitectures, architectures);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* handle, const char* source, const char* /*name*/,
                               int /*num_headers*/, const char* const* /*headers*/,
                               const char* const* /*header_names*/) {
  *handle = reinterpret_cast<nvrtcProgram>(new Program{source});
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* handle) {
  delete &as_program(*handle);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram handle, int count, const char* const* options) {
  try {
    return compile(as_program(handle), std::span(options, count));
  } catch (const Violation& violation) {
    report(violation);
    return NVRTC_ERROR_INVALID_OPTION;
  }
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram handle, size_t* size) {
  return give(as_program(handle).log.size(), size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram handle, char* text) {
  return give(as_program(handle).log, text);
}
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram handle, size_t* size) {
  return give(as_program(handle).cubin.size(), size);
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram handle, char* code) {
  return give(as_program(handle).cubin, code);
}
nvrtcResult nvrtcGetPTXSize(nvrtcProgram handle, size_t* size) {
  return give(as_program(handle).ptx.size(), size);
}
nvrtcResult nvrtcGetPTX(nvrtcProgram handle, char* code) {
  return give(as_program(handle).ptx, code);
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
