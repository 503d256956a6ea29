// The stand-in's libcudart: memory, pools and copies.
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <set>

#include "tests/plugins/cuda/stand_in/machine.h"

namespace tenon::stand_in {
namespace {

// No x86-64 process can map these addresses.
constexpr uintptr_t kFirstAddress = uintptr_t{1} << 62;
constexpr size_t kAlignment = 256;
constexpr size_t kWidestAccess = 16;
constexpr size_t kPage = 4096;

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

// They end, to within the widest access, at a page that cannot be touched.
std::shared_ptr<char> fenced_bytes(size_t size) {
  const size_t usable = round_up(size, kPage);
  auto* const pages = static_cast<char*>(
      mmap(nullptr, usable + 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  require(pages != MAP_FAILED && mprotect(pages + kPage, usable, PROT_READ | PROT_WRITE) == 0,
          "the host must have the memory");
  std::memset(pages + kPage, 0xff, usable);
  return {pages + kPage + usable - round_up(size, kWidestAccess),
          [=](char* /*bytes*/) { munmap(pages, usable + 2 * kPage); }};
}

struct Pool {
  void trim_to(size_t size) {
    const size_t kept = std::clamp(size, used, reserved);
    machine().gpus[gpu].used -= reserved - kept;
    reserved = kept;
  }

  int gpu;
  size_t used = 0;
  size_t reserved = 0;
  uint64_t release_threshold = 0;
};

struct Allocation {
  int gpu;
  size_t size;
  std::shared_ptr<char> bytes;
  Pool* pool;
  bool is_ready;  // a pool's is not until its stream has got there
};

struct Memories {
  uintptr_t next_address = kFirstAddress;
  std::map<uintptr_t, Allocation> allocations;
  std::set<Pool*> pools;
  std::map<const char*, std::vector<char>> pinned;
};

Memories& memories() {
  static auto* const instance = new Memories;
  return *instance;
}

Pool& find_pool(cudaMemPool_t handle) {
  auto* const pool = reinterpret_cast<Pool*>(handle);
  require(memories().pools.contains(pool), "the pool must be a created one");
  return *pool;
}

cudaError_t allocate(void** address, size_t size, Pool* pool) {
  Gpu& gpu = machine().gpus.at(current_gpu());
  // Spare memory is not joined to new, so a pool may have to be trimmed.
  const size_t fresh = pool != nullptr && size <= pool->reserved - pool->used ? 0 : size;
  if (fresh > gpu.memory - gpu.used) return cudaErrorMemoryAllocation;
  if (fresh > 0) log("fresh memory");
  gpu.used += fresh;
  if (pool != nullptr) {
    pool->used += size;
    pool->reserved += fresh;
  }
  // Addresses are never reused, and a gap follows each allocation.
  uintptr_t& next = memories().next_address;
  memories().allocations[next] = {current_gpu(), size, fenced_bytes(size), pool, pool == nullptr};
  *address = reinterpret_cast<void*>(next);  // NOLINT(performance-no-int-to-ptr)
  next += round_up(size, kAlignment) + kAlignment;
  return cudaSuccess;
}

void release(void* address) {
  const auto node = memories().allocations.extract(reinterpret_cast<uintptr_t>(address));
  require(!node.empty(), "only an allocation can be freed");
  const Allocation& freed = node.mapped();
  (freed.pool != nullptr ? freed.pool->used : machine().gpus[freed.gpu].used) -= freed.size;
}

bool is_pinned(const void* host, size_t size) {
  const auto* const first = static_cast<const char*>(host);
  auto found = memories().pinned.upper_bound(first);
  if (found == memories().pinned.begin()) return false;
  --found;
  return first + size <= found->first + found->second.size();
}

}  // namespace

char* resolve(const void* address, size_t size) {
  const auto number = reinterpret_cast<uintptr_t>(address);
  auto found = memories().allocations.upper_bound(number);
  require(found != memories().allocations.begin(), "an address must be in device memory");
  auto& [start, allocation] = *--found;
  require(number - start + size <= allocation.size, "an access must be within bounds");
  require(allocation.gpu == current_gpu(), "memory must be on the GPU that uses it");
  require(allocation.is_ready,
          "a pool's memory must be used after its allocation, in stream order");
  return allocation.bytes.get() + (number - start);
}

void release_spare_memory() {
  for (Pool* pool : memories().pools) pool->trim_to(pool->release_threshold);
}

}  // namespace tenon::stand_in

using namespace tenon::stand_in;

// The names are NVIDIA's.
// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

cudaError_t cudaMalloc(void** address, size_t size) {
  return entry_outside_capture([&] { return allocate(address, size, nullptr); });
}

cudaError_t cudaFree(void* address) {
  return entry_outside_capture([&] {
    release(address);
    return cudaSuccess;
  });
}

cudaError_t cudaMallocHost(void** address, size_t size) {
  return entry_outside_capture([&] {
    if (setting("NO_PINNING", 0) != 0) return cudaErrorMemoryAllocation;
    std::vector<char> bytes(size, '\xff');
    *address = bytes.data();
    memories().pinned[static_cast<char*>(*address)] = std::move(bytes);
    return cudaSuccess;
  });
}

cudaError_t cudaFreeHost(void* address) {
  return entry_outside_capture([&] {
    require(memories().pinned.erase(static_cast<char*>(address)) == 1, "the memory must be pinned");
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* handle, const cudaMemPoolProps* kind) {
  return entry_on_gpu([&] {
    if (setting("NO_POOLS", 0) != 0) return cudaErrorNotSupported;
    require(kind->allocType == cudaMemAllocationTypePinned &&
                kind->location.type == cudaMemLocationTypeDevice,
            "a pool must be of pinned device memory");
    *handle = reinterpret_cast<cudaMemPool_t>(
        *memories().pools.insert(new Pool{kind->location.id}).first);
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t handle) {
  return entry_on_gpu([&] {
    Pool& pool = find_pool(handle);
    require(pool.used == 0, "a pool must be empty when it is destroyed");
    pool.trim_to(0);
    memories().pools.erase(&pool);
    delete &pool;
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t handle, cudaMemPoolAttr name, void* value) {
  return entry_on_gpu([&] {
    require(name == cudaMemPoolAttrReleaseThreshold, "this attribute of a pool is not imitated");
    find_pool(handle).release_threshold = *static_cast<uint64_t*>(value);
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t handle, cudaMemPoolAttr name, void* value) {
  return entry_on_gpu([&] {
    require(name == cudaMemPoolAttrUsedMemCurrent, "this attribute of a pool is not imitated");
    *static_cast<uint64_t*>(value) = find_pool(handle).used;
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t handle, size_t size) {
  return entry_on_gpu([&] {
    find_pool(handle).trim_to(size);
    return cudaSuccess;
  });
}

cudaError_t cudaMallocFromPoolAsync(void** address, size_t size, cudaMemPool_t handle,
                                    cudaStream_t stream) {
  return entry_outside_capture([&] {
    require(find_pool(handle).gpu == current_gpu(), "the pool's GPU must be current");
    const cudaError_t result = allocate(address, size, &find_pool(handle));
    if (result != cudaSuccess) return result;
    return result_of_enqueue(stream, [start = reinterpret_cast<uintptr_t>(*address)] {
      memories().allocations.at(start).is_ready = true;
    });
  });
}

cudaError_t cudaFreeAsync(void* address, cudaStream_t stream) {
  return entry_outside_capture(
      [&] { return result_of_enqueue(stream, [=] { release(address); }); });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return entry_outside_capture([&] {
    const bool upload = kind == cudaMemcpyHostToDevice;
    const bool download = kind == cudaMemcpyDeviceToHost;
    require(upload || download || kind == cudaMemcpyDeviceToDevice, "a copy must involve the GPU");
    if ((upload && !is_pinned(from, size)) || (download && !is_pinned(to, size))) log("pageable");
    const std::string event = upload ? "upload " : (download ? "download " : "copy ");
    return result_of_enqueue(stream, [=] {
      log(event + std::to_string(size));
      std::memcpy(download ? to : resolve(to, size), upload ? from : resolve(from, size), size);
    });
  });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
