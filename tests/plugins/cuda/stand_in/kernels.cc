// The stand-in's libcudart: loading and launching kernels.
#include <dlfcn.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <span>
#include <string_view>

#include "tests/plugins/cuda/stand_in/blocks.h"
#include "tests/plugins/cuda/stand_in/machine.h"

namespace tenon::stand_in {
namespace {

constexpr unsigned kMostThreads = 1024;
constexpr unsigned kMostBlocks = (1U << 31) - 1;
constexpr size_t kMostArgumentBytes = 4096;

// Its address is the handle of its one kernel too.
struct Library {
  std::shared_ptr<void> object;
  const CompiledKernel* kernel = nullptr;  // null for what the real NVRTC made, which cannot run
};

std::map<const void*, std::shared_ptr<Library>>& libraries() {
  static auto* const instance = new std::map<const void*, std::shared_ptr<Library>>;
  return *instance;
}

const std::shared_ptr<Library>& find_library(const void* handle) {
  const auto found = libraries().find(handle);
  require(found != libraries().end(), "the library must be loaded");
  return found->second;
}

// Machine code serves later minor versions, and PTX all later GPUs.
bool suits_current_gpu(const CodeHeader& header) {
  const Gpu& gpu = machine().gpus.at(current_gpu());
  return header.architecture <= 10 * gpu.major + gpu.minor &&
         (header.is_ptx != 0 || header.architecture / 10 == gpu.major);
}

Library load_object(std::string_view bytes) {
  // The loader knows a file by its name, so each has a new one.
  static int count = 0;
  const std::filesystem::path file =
      std::filesystem::temp_directory_path() /
      ("tenon_stand_in_" + std::to_string(getpid()) + "_" + std::to_string(++count) + ".so");
  std::ofstream(file, std::ios::binary) << bytes;
  void* const object = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  std::filesystem::remove(file);
  require(object != nullptr, "the code must be what the stand-in's NVRTC gave");
  return {{object, dlclose}, static_cast<CompiledKernel*>(dlsym(object, "stand_in_kernel"))};
}

using Arguments = std::vector<std::vector<char>>;

void run(const CompiledKernel& kernel, unsigned blocks, unsigned threads, Arguments values) {
  log("kernel");
  std::vector<void*> addresses;
  for (size_t i = 0; i < values.size(); ++i) {
    auto* const pointer = static_cast<void**>(addresses.emplace_back(values[i].data()));
    if (kernel.parameters[i].is_pointer && *pointer != nullptr) *pointer = resolve(*pointer, 0);
  }
  run_grid(kernel, blocks, threads, addresses.data());
}

}  // namespace
}  // namespace tenon::stand_in

using namespace tenon::stand_in;

// The names are NVIDIA's.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

cudaError_t cudaLibraryLoadData(cudaLibrary_t* handle, const void* code, cudaJitOption* /*jit*/,
                                void** /*jit_values*/, unsigned int /*jit_count*/,
                                cudaLibraryOption* /*options*/, void** /*values*/,
                                unsigned int /*count*/) {
  return entry_outside_capture([&] {
    const std::string_view start = static_cast<const char*>(code);
    auto library = std::make_shared<Library>();
    if (CodeHeader header; start == header.magic) {
      std::memcpy(&header, code, sizeof header);
      if (!suits_current_gpu(header)) return cudaErrorNoKernelImageForDevice;
      *library = load_object({start.data() + sizeof header, static_cast<size_t>(header.size)});
    } else if (start.starts_with("\177ELF")) {
      log("real cubin");
    } else if (start.find(".target sm_") != std::string_view::npos) {
      log("real PTX");
    } else {
      return cudaErrorInvalidKernelImage;
    }
    *handle = reinterpret_cast<cudaLibrary_t>(library.get());
    libraries()[*handle] = library;
    return cudaSuccess;
  });
}

cudaError_t cudaLibraryUnload(cudaLibrary_t library) {
  return entry_outside_capture([&] {
    require(libraries().erase(library) == 1, "the library must be loaded");
    return cudaSuccess;
  });
}

cudaError_t cudaLibraryGetKernel(cudaKernel_t* handle, cudaLibrary_t library, const char* name) {
  return entry_on_gpu([&] {
    const CompiledKernel* const kernel = find_library(library)->kernel;
    if (kernel != nullptr && std::string_view(kernel->name) != name) return cudaErrorSymbolNotFound;
    *handle = reinterpret_cast<cudaKernel_t>(library);
    return cudaSuccess;
  });
}

cudaError_t cudaLaunchKernel(const void* handle, dim3 grid, dim3 block, void** arguments,
                             size_t shared_size, cudaStream_t stream) {
  return entry_on_gpu([&] {
    const CompiledKernel* const kernel = find_library(handle)->kernel;
    if (kernel == nullptr) return cudaErrorNoKernelImageForDevice;
    require(grid.y * grid.z * block.y * block.z == 1 && shared_size == 0,
            "only one dimension, and static shared memory, are imitated");
    require(grid.x >= 1 && grid.x <= kMostBlocks, "a grid must have 1 to 2^31 - 1 blocks");
    require(block.x >= 1 && block.x <= std::min(kMostThreads, kernel->most_threads),
            "a block must have 1 to 1024 threads, and no more than its launch bounds");
    Arguments values;
    size_t total = 0;
    for (const Parameter& parameter : std::span(kernel->parameters, kernel->num_parameters)) {
      const auto* const bytes = static_cast<const char*>(*arguments++);
      total += values.emplace_back(bytes, bytes + parameter.size).size();
    }
    require(total <= kMostArgumentBytes, "the arguments must fit 4096 bytes");
    return result_of_enqueue(stream, [=, library = std::weak_ptr(find_library(handle))] {
      require(!library.expired(), "a library must stay loaded until its work is done");
      run(*kernel, grid.x, block.x, values);
    });
  });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
