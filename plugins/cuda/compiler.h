// From CUDA source to a kernel that can be launched, through NVRTC.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "plugins/cuda/runtime.h"
#include "tenon/plugin/program_cache.h"

namespace tenon::cuda {

// A loaded kernel. Any thread may launch it, within a DeviceScope.
class Program {
 public:
  // `code` is a cubin, or PTX.
  Program(int gpu, const std::string& code, const char* entry);

  // In one dimension. `arguments` has the address of each.
  void launch(int64_t blocks, int threads, void** arguments, cudaStream_t stream) const;

 private:
  std::shared_ptr<CUlib_st> library_;
  cudaKernel_t kernel_ = nullptr;
};

class Compiler {
 public:
  // `architecture` is such as 90, for the compute capability 9.0.
  Compiler(int gpu, int architecture) : gpu_(gpu), architecture_(architecture) {}

  // From memory or the disk cache if it is there. The first call loads NVRTC.
  std::shared_ptr<const Program> program(const std::string& source, const char* entry);

 private:
  int gpu_;
  int architecture_;
  plugin::ProgramCache<const Program> cache_{"cuda"};
};

}  // namespace tenon::cuda
