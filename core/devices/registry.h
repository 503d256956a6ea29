// The loaded plugins, their devices and their kernels. Safe to use from any thread.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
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
  // In order of preference.
  std::vector<const Device*> devices() const;

  // Takes "auto", "TYPE" or "TYPE:INDEX", in any case. Throws if there is no such device, and why.
  const Device& device(const std::string& name) const;

  // `device`, and then the host's devices that may run what it cannot: CPU, then REFERENCE.
  std::vector<const Device*> chain(const Device& device) const;

 private:
  const DeviceType* find_type(const std::string& name) const;
  [[noreturn]] void no_such_device(const std::string& problem) const;

  mutable std::recursive_mutex mutex_;
  std::deque<Plugin> plugins_;
};

// Whether it is one of the devices that end every chain.
bool is_host_device(const Device& device);

}  // namespace tenon
