#include "plugins/cuda/memory.h"

#include <cstdint>
#include <limits>
#include <string>

namespace tenon::cuda {
namespace {

// The pool keeps this share of the GPU's memory for later, and other libraries get the rest back.
constexpr size_t kSpareDivisor = 16;

}  // namespace

Memory::Memory(int gpu, const cudaDeviceProp& properties)
    : gpu_(gpu), most_spare_(properties.totalGlobalMem / kSpareDivisor), stream_(gpu) {
  if (properties.memoryPoolsSupported == 0) return;
  const cudaMemPoolProps kind{.allocType = cudaMemAllocationTypePinned,
                              .location = {.type = cudaMemLocationTypeDevice, .id = gpu}};
  check(runtime().cudaMemPoolCreate(&pool_, &kind), "create a memory pool");
  // Otherwise each wait would hand all free memory back. The threshold counts what is in use too,
  // so it cannot stand for `most_spare_`.
  uint64_t never = std::numeric_limits<uint64_t>::max();
  check(runtime().cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &never),
        "set up the memory pool");
}

Memory::~Memory() {
  if (pool_ != nullptr) release_on(gpu_, [&] { return runtime().cudaMemPoolDestroy(pool_); });
}

void* Memory::allocate(size_t size) const {
  const DeviceScope scope(gpu_);
  const Runtime& api = runtime();
  void* address = nullptr;
  const auto from_pool = [&] {
    return api.cudaMallocFromPoolAsync(&address, size, pool_, stream_.get());
  };
  cudaError_t result = pool_ != nullptr ? from_pool() : api.cudaMalloc(&address, size);
  if (result == cudaErrorMemoryAllocation && pool_ != nullptr) {
    (void)api.cudaGetLastError();
    check(api.cudaMemPoolTrimTo(pool_, 0), "give back spare memory");
    result = from_pool();
  }
  if (result != cudaSuccess) check(result, "allocate " + std::to_string(size) + " bytes");
  stream_.wait();
  return address;
}

void Memory::free(void* address) const {
  release_on(gpu_, [&] {
    const Runtime& api = runtime();
    if (pool_ == nullptr) return api.cudaFree(address);
    check(api.cudaFreeAsync(address, stream_.get()), "free memory");
    stream_.wait();
    uint64_t used = 0;
    check(api.cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrUsedMemCurrent, &used),
          "measure the memory pool");
    return api.cudaMemPoolTrimTo(pool_, used + most_spare_);
  });
}

std::shared_ptr<void> Memory::upload(const void* bytes, size_t size) const {
  std::shared_ptr<void> block(allocate(size), [this](void* address) { free(address); });
  const DeviceScope scope(gpu_);
  check(runtime().cudaMemcpyAsync(block.get(), bytes, size, cudaMemcpyHostToDevice, stream_.get()),
        "copy to the GPU");
  stream_.wait();
  return block;
}

}  // namespace tenon::cuda
