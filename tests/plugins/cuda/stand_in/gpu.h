// A stand-in for libcudart, libcublasLt and libnvrtc that runs on the CPU, and is strict where a
// GPU might forgive. This header is what the libraries share.
//
// A device address cannot be dereferenced, fresh memory is NaN, and every access is checked against
// its allocation and its GPU. Nothing happens until a stream is waited for. A broken rule is
// explained on standard error. Kernels are compiled as host code, and one that makes a misaligned
// access, or reaches past the end of an allocation, ends the process.
//
//   TENON_STAND_IN_GPUS        compute capabilities, such as "9.0,7.5"; the default is "9.0"
//   TENON_STAND_IN_MEMORY      the bytes on each GPU; the default is 1 GiB
//   TENON_STAND_IN_FAULT_AT    N: the Nth product meets an illegal address, a sticky error
//   TENON_STAND_IN_MAX_BATCH   N: no algorithm takes more than N matrices in one call
//   TENON_STAND_IN_NO_EPILOGUE 1: no algorithm takes a bias or ReLU
//   TENON_STAND_IN_NO_POOLS    1: the GPUs have no memory pools
//   TENON_STAND_IN_NO_PINNING  1: no host memory can be pinned
//   TENON_STAND_IN_NO_CAPTURE  1: every capture is invalidated by its first call
//   TENON_STAND_IN_LOG         a file that gets a line for each copy, product, wait and so on
//   TENON_STAND_IN_SOURCES     a folder that gets each kernel's source, headed by its options
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>

namespace tenon::stand_in {

// A broken rule.
struct Violation : std::logic_error {
  using std::logic_error::logic_error;
};

inline void require(bool condition, const char* rule) {
  if (!condition) throw Violation(rule);
}

void report(const Violation& violation);

// The environment variable TENON_STAND_IN_`name`.
int64_t setting(const std::string& name, int64_t otherwise);
void log(const std::string& event);

int current_gpu();
int major_version(int gpu);
// Whether a sticky error has happened.
bool has_faulted();

// Where `size` bytes of the current GPU's memory really are. For queued work only.
char* resolve(const void* address, size_t size);

// Work that throws a Violation gives the sticky error cudaErrorIllegalAddress. False if the
// stream's capture has been invalidated.
bool enqueue(cudaStream_t stream, std::function<void()> work);

// What its NVRTC gives in place of a cubin or PTX: this, and then a shared object.
struct CodeHeader {
  char magic[8] = "standin";  // NOLINT(modernize-avoid-c-arrays)
  int64_t architecture = 0;
  int64_t is_ptx = 0;
  int64_t size = 0;
};

}  // namespace tenon::stand_in
