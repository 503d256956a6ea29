// A fork copies locks but not the threads that hold them.
#pragma once

namespace tenon {

// Stands around work that takes the core's locks. In a child that was forked while another thread
// had one, the constructor throws FAILED_PRECONDITION, where the work might hang.
class ForkGuard {
 public:
  ForkGuard();
  ForkGuard(const ForkGuard&) = delete;
  ForkGuard& operator=(const ForkGuard&) = delete;
  ~ForkGuard();
};

}  // namespace tenon
