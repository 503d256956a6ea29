// Plugins and the devices that they provide.
//
// The first use of any device loads the plugins in the folders of TENON_PLUGIN_PATH and then those
// in the folder `tenon` beside libtenon. Of two plugins with one name, the first wins; so call
// `load_plugin` before that to override one.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "tenon/dtype.h"
#include "tenon/status.h"

namespace tenon {

using Capability =
    std::variant<bool, int64_t, double, std::string, std::vector<int64_t>, std::vector<DType>>;

struct DeviceInfo {
  std::string name;  // such as "CPU:0"
  std::string type;  // such as "CPU"
  std::string plugin;
  std::string description;
  std::map<std::string, Capability> capabilities;
};

struct KernelInfo {
  std::string name;
  std::string op;
  std::string device_type;
  DType dtype = DType::invalid;  // `invalid` stands for any
};

struct PluginInfo {
  std::string path;
  // Why the plugin did not load. If so, the members below are empty.
  Status status;
  std::string name;
  std::string version;
  std::string libraries;
  std::vector<std::string> device_types;
  std::vector<KernelInfo> kernels;
};

// Loads a plugin, whole or not at all. Loading a file again is harmless.
StatusOr<PluginInfo> load_plugin(const std::string& path);

// Every file that was tried, in order.
std::vector<PluginInfo> list_plugins();

// In order of preference: "auto" means the first. This starts each plugin's driver.
std::vector<DeviceInfo> list_devices();

// The device types that have no device here, with the reason.
std::map<std::string, Status> unavailable_device_types();

}  // namespace tenon
