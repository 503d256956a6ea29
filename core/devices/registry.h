// The loaded plugins, their devices and their kernels. Safe to use from any thread.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "core/devices/registration.h"

namespace tenon {

class Registry {
 public:
  // The process's registry, without and with the installed plugins loaded.
  static Registry& global();
  static Registry& global_with_installed();

  // The result says whether it loaded; a failure is also kept for `plugins`.
  PluginInfo load(const std::string& path);
  // The same for a plugin whose entry point `find_entry` gives.
  PluginInfo add(const std::string& path, const std::function<PluginEntry()>& find_entry);

  std::vector<PluginInfo> plugins() const;
  std::vector<const DeviceType*> device_types() const;
  // In order of preference: the visible ones, and all.
  std::vector<const Device*> devices() const;
  std::vector<const Device*> all_devices() const;
  // The first visible one that needs no permission. Throws if there is none.
  const Device& preferred() const;

  bool is_visible(const Device& device) const;
  void set_visible(const std::map<const Device*, bool>& changes);

  // What the name leaves open comes from `outer`, or else from the order of preference. Throws if
  // there is no such device, and why.
  const Device& device(const std::string& name, const Device* outer = nullptr) const;

  // One that a plugin defines, or null.
  const OpDef* find_op(const std::string& name) const;

  // `name` is PLUGIN.KEY.
  void set_option(const std::string& name, const std::string& value);
  // Changes with each option, since kernels must then be bound again.
  int64_t options_version() const { return options_version_; }

  // `device`, and then the host's devices that may run what it cannot: CPU, then REFERENCE.
  std::vector<const Device*> chain(const Device& device) const;

 private:
  const DeviceType* find_type(const std::string& name) const;
  std::vector<const Device*> devices_of_type(const std::string& name) const;
  [[noreturn]] void no_such_device(const std::string& problem) const;

  mutable std::recursive_mutex mutex_;
  std::deque<Plugin> plugins_;
  std::set<const Device*> hidden_;
  mutable std::atomic<const Device*> preferred_ = nullptr;  // null until it is next needed
  std::atomic<int64_t> options_version_ = 0;
};

// The device of this thread's innermost scope, or else the preferred one.
const Device& current_device();
// A device of the process's registry, as this thread would name it.
const Device& device_named(const std::string& name);

// The core's op of that name, or that of a plugin of the process. Null if there is none.
const OpDef* find_any_op(const std::string& name);

// Whether it is one of the devices that end every chain.
bool is_host_device(const Device& device);

}  // namespace tenon
