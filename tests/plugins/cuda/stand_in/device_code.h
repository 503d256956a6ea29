// What stands between the stand-in and a kernel that was compiled as host code. It includes
// nothing, since NVRTC has no headers and each one would slow the compiler.
#pragma once

namespace tenon::stand_in {

// The thread that is running.
struct Thread {
  struct {
    unsigned x;
  } index, block;
  // Each waits for the others of its block or its warp. The second gives the `bits` of another
  // lane.
  void (*meet_block)();
  void (*meet_warp)(void* bits, unsigned size, unsigned lane_mask);
};

struct Parameter {
  unsigned size;
  bool is_pointer;
};

// What the shared object exports, as `stand_in_kernel`.
struct CompiledKernel {
  const char* name;
  unsigned most_threads;
  bool has_barriers;
  Thread* thread;
  unsigned num_parameters;
  const Parameter* parameters;
  void (*call)(void** arguments);
};

}  // namespace tenon::stand_in
