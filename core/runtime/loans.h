// Which of a caller's tensors a run uses where they are, in the device's memory.
#pragma once

#include <vector>

#include "core/devices/residence.h"
#include "core/runtime/plan.h"

namespace tenon {

struct Request;

// Where a port is lent, its copy is left out, and a tensor takes the place of its device buffer.
class Loans {
 public:
  // Starts a run, once other libraries are done with the tensors.
  void decide(const Plan& plan, const Request& request);
  // Ends it.
  void clear() { ports_.clear(); }

  // All that a binding depends on.
  void append_to_key(Ints& key) const;

  // The port of a buffer at either of its ends, if that is lent; or null.
  const Port* port_of(const Plan& plan, int buffer) const {
    const int port = plan.buffers[buffer].port;
    return port != kNoPort && ports_[port].is_lent ? &plan.ports[port] : nullptr;
  }
  // Whether a tensor takes the place of this device buffer.
  bool replaces(const Plan& plan, int buffer) const {
    return plan.buffers[buffer].memory == kDeviceMemory && port_of(plan, buffer) != nullptr;
  }
  bool skips(const Plan& plan, int step) const;

  // The memory of the input or the target behind a buffer. An output may have none yet.
  const DeviceMemory& memory(const Plan& plan, int buffer) const {
    return ports_[plan.buffers[buffer].port].memory;
  }

 private:
  struct Loan {
    bool is_lent = false;
    DeviceMemory memory;
  };

  std::vector<Loan> ports_;
};

}  // namespace tenon
