// Many processors multiply a denormal number a hundred times more slowly than any other, and
// trained weights can be full of them. So matmuls and convolutions take them for zero.
#pragma once

#include <cstdint>
#include <vector>

#include "tenon/plugin/call.h"

namespace tenon::cpu {

// While it lives, the calling thread takes denormal operands and results for zero. Each thread then
// gets its own mode back, since the application may share the workers.
class FlushDenormals {
 public:
  FlushDenormals();
  // The same for the call's workers too. It does nothing if there are workers and the call is too
  // small to be worth waking them for, or if another of these is alive on this thread.
  explicit FlushDenormals(const plugin::Call& call);
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  uint32_t own_mode_;
  std::vector<uint32_t> modes_of_workers_;
};

}  // namespace tenon::cpu
