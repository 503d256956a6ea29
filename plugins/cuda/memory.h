// A GPU's memory, from a stream-ordered pool of the plugin's own.
#pragma once

#include <cstddef>
#include <memory>

#include "plugins/cuda/runtime.h"

namespace tenon::cuda {

// Of every operand and of the scratch. It is what the runtime gives and what cuBLASLt's workspace
// needs.
inline constexpr size_t kAlignment = 256;

// Unlike cudaFree, freeing to a pool does not wait for the rest of the GPU. Any thread may use
// this; make it within a DeviceScope.
class Memory {
 public:
  Memory(int gpu, const cudaDeviceProp& properties);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  // The result may be used on any stream.
  void* allocate(size_t size) const;
  // No queued work may still use it.
  void free(void* address) const;

  // A copy of the bytes, for a kernel's own state.
  std::shared_ptr<void> upload(const void* bytes, size_t size) const;

 private:
  int gpu_;
  size_t most_spare_;
  Stream stream_;
  cudaMemPool_t pool_ = nullptr;  // null on a GPU that has no pools
};

}  // namespace tenon::cuda
