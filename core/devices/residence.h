// Tensors whose elements are in a device's memory. Such a tensor is dense and not empty, and starts
// at its block.
#pragma once

#include <memory>
#include <mutex>

#include "core/host_memory.h"

namespace tenon {

class Device;

struct DeviceMemory {
  explicit operator bool() const { return device != nullptr; }

  const Device* device = nullptr;
  Block block;
  // Another library has it too, so its work must be waited for before each use.
  bool is_shared = false;
};

// The part of a storage that was made on a device. Any thread may use it.
class Residence {
 public:
  Residence(DeviceMemory memory, size_t size) : memory_(std::move(memory)), size_(size) {}

  // Empty after `move_to_host`.
  DeviceMemory memory() const;
  // The first call gives up the device's memory, since the caller may write to the result.
  void* move_to_host();
  // See `lend_from_device`.
  Block lend() const;

 private:
  mutable std::mutex mutex_;
  DeviceMemory memory_;
  size_t size_;
  HostMemory on_host_;
  std::shared_ptr<void> loans_ = std::make_shared<bool>();  // each holds a copy
};

// Empty for a tensor in host memory. The block stays valid even if the tensor then moves.
DeviceMemory device_memory(const Tensor& tensor);

// The address or the handle of the first element, wherever that is. It moves nothing.
const void* location_of(const Tensor& tensor);

std::shared_ptr<TensorStorage> storage_in(DeviceMemory memory, size_t size);

// A dense copy: in the device's memory if tensors like this one can stay there, and otherwise, or
// for null, in the host's.
Tensor copy_to(const Tensor& tensor, const Device* device);

// `copy_elements`, where either tensor may be on a device.
void transfer(const Tensor& from, const Tensor& to);

// A tensor over memory that another library has on a device.
// One that is not dense, or not aligned as the device wants, is copied.
Tensor borrow_from_device(const Device& device, std::shared_ptr<const TensorLayout> layout,
                          void* address, const std::shared_ptr<void>& owner);

// The tensor's block, for another library. Dropping it waits for that library's work, which could
// otherwise meet the memory's next use.
Block lend_from_device(const Tensor& tensor);

}  // namespace tenon
