// An open OpenCL device. A memory handle is a cl_mem, and a queue is an in-order cl_command_queue.
#pragma once

#include <memory>
#include <string>

#include "plugins/opencl/api.h"
#include "tenon/plugin/call.h"
#include "tenon/plugin/loop_source.h"
#include "tenon/plugin/program_cache.h"

namespace tenon::opencl {

class Device {
 public:
  explicit Device(cl_device_id id);

  static const Device& of(const plugin::Call& call) { return *call.device<const Device>(); }

  const plugin::LoopTarget& target() const { return target_; }

  // With `values`, the buffer starts as a copy of them.
  Owned<cl_mem> allocate(size_t size, const void* values = nullptr) const;

  Owned<cl_command_queue> create_queue() const;

  // From memory or the disk cache if it is there, and otherwise compiled and put in both.
  std::shared_ptr<_cl_program> program(const std::string& source) const;

 private:
  Owned<cl_program> restore(const std::string& binary) const;
  Owned<cl_program> compile(const std::string& source) const;

  cl_device_id id_;
  Owned<cl_context> context_;
  plugin::LoopTarget target_;
  std::string options_;
  std::string compiler_;  // all that a binary depends on but its source
  mutable plugin::ProgramCache<_cl_program> cache_{"opencl"};
};

inline cl_command_queue queue_of(const plugin::Call& call) {
  return call.queue<std::remove_pointer_t<cl_command_queue>>();
}

TenonDeviceType device_type();

}  // namespace tenon::opencl
