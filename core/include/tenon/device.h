// Plugins and the devices that they provide.
//
// The first use of any device loads the plugins in the folders of TENON_PLUGIN_PATH and then those
// in the folder `tenon` beside libtenon. Of two plugins with one name, the first wins; so call
// `load_plugin` before that to override one.
//
// A device is named "auto", by type ("CPU"), by type and index ("CUDA:1"), or in any way that
// TensorFlow accepts ("/gpu:0", "/job:localhost/replica:0/task:0/device:CPU:0"), in any case.
// "GPU:N" counts the visible GPUs of all plugins, best first.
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

// Such as "true" or "[9, 0]".
std::string to_string(const Capability& capability);

struct DeviceInfo {
  // Whether it advertises the capability, as anything but false.
  bool has(const std::string& capability) const;

  std::string name;  // such as "CPU:0"
  std::string type;  // such as "CPU"
  std::string plugin;
  std::string description;
  std::map<std::string, Capability> capabilities;
};

struct KernelInfo {
  std::string name;
  std::string op;
  std::string device_type;       // empty for a kernel that the host's devices run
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
  std::vector<std::string> ops;  // that it defines
  std::vector<KernelInfo> kernels;
};

// Loads a plugin, whole or not at all. Loading a file again is harmless.
StatusOr<PluginInfo> load_plugin(const std::string& path);

// Every file that was tried, in order.
std::vector<PluginInfo> list_plugins();

// The visible devices, in order of preference. This starts each plugin's driver.
std::vector<DeviceInfo> list_devices();

// The device that the name stands for on this thread, or why there is none.
StatusOr<DeviceInfo> find_device(const std::string& name);

// The device types that have no device here, with the reason.
std::map<std::string, Status> unavailable_device_types();

class Device;

// While it lives, its device is what "auto" means on this thread: eager ops and functions run
// there, and models are loaded for it. Without one, "auto" is the first of `list_devices` that
// does not advertise `needs_precision`.
class [[nodiscard]] DeviceScope {
 public:
  // For Tenon's own front ends, and no part of the API. Null stands for no scope.
  explicit DeviceScope(const Device* device);
  DeviceScope(DeviceScope&& other) noexcept;
  DeviceScope& operator=(DeviceScope&&) = delete;
  ~DeviceScope();
};

// Opens a scope. What a name such as "/job:localhost" leaves open comes from the enclosing one.
StatusOr<DeviceScope> device(const std::string& name);

struct MemoryInfo {
  int64_t current = 0;      // bytes in tensors, constants and arenas
  int64_t peak = 0;         // the most that `current` has been
  int64_t allocations = 0;  // how many have ever been made
};

namespace config {

using tenon::load_plugin;

// As in TensorFlow, a GPU has the type "GPU" here, whichever plugin provides it.
struct PhysicalDevice {
  friend bool operator==(const PhysicalDevice&, const PhysicalDevice&) = default;

  std::string name;  // such as "/physical_device:GPU:0"
  std::string device_type;
};

// All devices, or those of one type, in any case; a GPU is also found by its plugin's type.
std::vector<PhysicalDevice> list_physical_devices(const std::string& device_type = "");
std::vector<PhysicalDevice> get_visible_devices(const std::string& device_type = "");

// Hides the other devices of the type, or of all types, from names and from "auto". It may be
// called at any time. A loaded model keeps its device, and fallback still uses a hidden CPU.
Status set_visible_devices(const std::vector<PhysicalDevice>& devices,
                           const std::string& device_type = "");

StatusOr<DeviceInfo> get_device_details(const PhysicalDevice& device);

// The devices that work on host memory share one count. It leaves out what a plugin allocates for
// itself, such as packed weights.
StatusOr<MemoryInfo> get_memory_info(const std::string& device);
// Sets `peak` to `current`.
Status reset_memory_stats(const std::string& device);

// `name` is PLUGIN.KEY, such as "reference.emulate_tf32". The change reaches later runs of loaded
// models too.
Status set_plugin_option(const std::string& name, const std::string& value);

}  // namespace config
}  // namespace tenon
