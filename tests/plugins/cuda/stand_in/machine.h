// The state behind the stand-in's libcudart, for its own files.
#pragma once

#include <unistd.h>

#include <atomic>
#include <mutex>
#include <vector>

#include "tests/plugins/cuda/stand_in/gpu.h"

namespace tenon::stand_in {

struct Gpu {
  int major = 0;
  int minor = 0;
  size_t memory = setting("MEMORY", 1 << 30);
  size_t used = 0;
};

// Every file's state is under this one mutex.
struct Machine {
  std::recursive_mutex mutex;
  pid_t process = getpid();
  std::vector<Gpu> gpus;
  std::atomic<cudaError_t> sticky_error = cudaSuccess;
};

Machine& machine();

// These run the body of a function of the API. The second is for one that needs a working GPU.
cudaError_t entry(const std::function<cudaError_t()>& body);
cudaError_t entry_on_gpu(const std::function<cudaError_t()>& body);
// The same, for a call that a thread may not make while it captures.
cudaError_t entry_outside_capture(const std::function<cudaError_t()>& body);

cudaError_t result_of_enqueue(cudaStream_t stream, std::function<void()> work);

// What a wait does to the pools.
void release_spare_memory();

}  // namespace tenon::stand_in
