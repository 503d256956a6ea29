// The host's side of a plugin's devices. Any thread may use these objects.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/host_memory.h"
#include "tenon/device.h"
#include "tenon/plugin.h"

namespace tenon {

// The status for what a plugin's function returned.
Status plugin_status(TenonCode code, const TenonError& error);

struct Kernel {
  std::string name;
  std::string op;
  TenonKernel abi;  // without its strings
};

// Keeps `kernels` in order of priority, highest first.
void insert_kernel(std::vector<Kernel>& kernels, Kernel kernel);

class DeviceType;
class Queue;

// Memory that is kept only for later use.
class SpareMemory {
 public:
  virtual ~SpareMemory() = default;
  virtual void clear() = 0;
};

class Device {
 public:
  Device(const DeviceType& type, int index, const TenonDeviceInfo& info);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  const DeviceType& type() const { return type_; }
  DeviceInfo info() const;
  bool has(const std::string& capability) const;
  // Empty if it does not advertise the capability.
  std::string text(const std::string& capability) const;
  // 0 if it does not advertise the capability, as one integer.
  int64_t integer(const std::string& capability) const;
  // Asks the plugin for the capabilities again.
  void refresh();
  const std::string& name() const { return info_.name; }
  int preference() const { return preference_; }
  bool prefers_channels_last() const { return text("layout") != "channels_first"; }

  // The plugin's handle. The first call opens the device, and throws if that fails.
  void* handle() const;

  bool has_own_memory() const;
  size_t alignment() const;
  // Only for a device with its own memory. Where that is short, the spare memory is freed first.
  Block allocate(size_t size) const;
  // Between these two calls, any thread may ask `spare` to free what it has.
  void add_spare(SpareMemory& spare) const;
  void remove_spare(SpareMemory& spare) const;
  // Of its own memory, or else of the host's.
  MemoryCounter& memory_counter() const;

  // Whether tensors can stay in its own memory between runs.
  bool keeps_tensors() const;
  bool can_record() const;
  // DLPack's type and id for its memory; the type is 0 if other libraries cannot share it.
  std::pair<int32_t, int32_t> dlpack_device() const;
  // Only if they can: waits for all that anyone has queued.
  void wait_for_all() const;

  // For copies outside any run: lets `work` use a queue that the device keeps, and waits for it.
  void run_and_wait(const std::function<void(Queue&)>& work) const;

 private:
  const DeviceType& type_;
  int index_;
  int preference_;
  DeviceInfo info_;
  mutable std::mutex capabilities_mutex_;
  mutable MemoryCounter memory_counter_;
  mutable std::mutex mutex_;
  mutable bool is_open_ = false;
  mutable void* handle_ = nullptr;
  mutable std::mutex spares_mutex_;
  mutable std::set<SpareMemory*> spares_;
  mutable std::mutex queue_mutex_;
  mutable std::unique_ptr<Queue> queue_;
};

// A stream of work on a device, for one thread at a time. On a device without queues, work is done
// at once and waiting does nothing.
class Queue {
 public:
  explicit Queue(const Device& device);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue();

  void* handle() const { return handle_; }
  void copy(TenonCopyKind kind, void* host, TenonMemory memory, size_t size);
  void copy_within(TenonMemory to, TenonMemory from, size_t size);
  void wait();

  // What `work` queues, without doing it. The block has no owner if that could not be recorded.
  Block record(const std::function<void()>& work);
  void replay(const Block& recording);

 private:
  const Device& device_;
  void* device_handle_;
  void* handle_ = nullptr;
};

class DeviceType {
 public:
  DeviceType(std::string plugin, const TenonDeviceType& abi);

  const std::string& name() const { return name_; }
  const std::string& plugin() const { return plugin_; }
  const TenonDeviceType& abi() const { return abi_; }

  // Only while the plugin is being loaded.
  void add_kernel(Kernel kernel);
  // Highest priority first.
  std::span<const Kernel> kernels(std::string_view op) const;

  // The first call asks the plugin, which may start its driver.
  const std::vector<std::unique_ptr<Device>>& devices() const;
  // Why `devices` is empty.
  Status why_no_device() const;

 private:
  std::string name_;
  std::string plugin_;
  TenonDeviceType abi_;
  std::map<std::string, std::vector<Kernel>, std::less<>> kernels_;
  mutable std::once_flag described_;
  mutable std::vector<std::unique_ptr<Device>> devices_;
  mutable Status end_of_devices_;
};

}  // namespace tenon
