// The public functions that list, choose and configure devices.
#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/devices/registry.h"
#include "core/error.h"
#include "core/scope_stack.h"

namespace tenon {
namespace {

thread_local ScopeStack<const Device*> scopes;

Registry& registry() { return Registry::global_with_installed(); }

struct CapabilityText {
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(const Ints& numbers) const { return cat("[", join(numbers), "]"); }
  std::string operator()(const std::vector<DType>& types) const {
    return cat("[", join(types, [](DType dtype) { return name(dtype); }), "]");
  }
  template <typename T>
  std::string operator()(const T& value) const {
    return cat(value);
  }
};

using Physical = std::pair<config::PhysicalDevice, const Device*>;

std::vector<Physical> physical_devices(const std::string& device_type) {
  const std::string wanted = absl::AsciiStrToUpper(device_type);
  std::vector<Physical> found;
  int gpus = 0;
  for (const Device* device : registry().all_devices()) {
    const bool is_gpu = device->has("gpu");
    const std::string type = is_gpu ? "GPU" : device->type().name();
    const std::string name = is_gpu ? cat("GPU:", gpus++) : device->name();
    if (wanted.empty() || wanted == type || wanted == device->type().name()) {
      found.push_back({{"/physical_device:" + name, type}, device});
    }
  }
  return found;
}

const Device& device_behind(const config::PhysicalDevice& physical, const std::string& type) {
  for (const auto& [candidate, device] : physical_devices(type)) {
    if (candidate == physical) return *device;
  }
  invalid("'", physical.name, "' is not among the physical devices",
          type.empty() ? "" : " of the type ", type);
}

}  // namespace

const Device& current_device() {
  const Device* scoped = scopes.innermost_or(nullptr);
  return scoped != nullptr ? *scoped : registry().preferred();
}

const Device& device_named(const std::string& name) {
  return registry().device(name, scopes.innermost_or(nullptr));
}

DeviceScope::DeviceScope(const Device* device) { scopes.open(this, device); }
DeviceScope::DeviceScope(DeviceScope&& other) noexcept { scopes.rename(&other, this); }
DeviceScope::~DeviceScope() { scopes.close(this); }

StatusOr<DeviceScope> device(const std::string& name) {
  return catching([&] { return DeviceScope(&device_named(name)); });
}

std::string to_string(const Capability& capability) {
  return std::visit(CapabilityText(), capability);
}

bool DeviceInfo::has(const std::string& capability) const {
  const auto found = capabilities.find(capability);
  return found != capabilities.end() && found->second != Capability(false);
}

StatusOr<PluginInfo> load_plugin(const std::string& path) {
  return catching([&] {
    PluginInfo info = Registry::global().load(path);
    check(info.status);
    return info;
  });
}

std::vector<PluginInfo> list_plugins() { return registry().plugins(); }

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> infos;
  for (const Device* device : registry().devices()) infos.push_back(device->info());
  return infos;
}

StatusOr<DeviceInfo> find_device(const std::string& name) {
  return catching([&] { return device_named(name).info(); });
}

std::map<std::string, Status> unavailable_device_types() {
  std::map<std::string, Status> reasons;
  for (const DeviceType* type : registry().device_types()) {
    if (type->devices().empty()) reasons[type->name()] = type->why_no_device();
  }
  return reasons;
}

namespace config {

std::vector<PhysicalDevice> list_physical_devices(const std::string& device_type) {
  std::vector<PhysicalDevice> list;
  for (const auto& [physical, device] : physical_devices(device_type)) list.push_back(physical);
  return list;
}

std::vector<PhysicalDevice> get_visible_devices(const std::string& device_type) {
  std::vector<PhysicalDevice> list;
  for (const auto& [physical, device] : physical_devices(device_type)) {
    if (registry().is_visible(*device)) list.push_back(physical);
  }
  return list;
}

Status set_visible_devices(const std::vector<PhysicalDevice>& devices,
                           const std::string& device_type) {
  return catching([&] {
    std::map<const Device*, bool> visible;
    for (const auto& [physical, device] : physical_devices(device_type)) visible[device] = false;
    for (const PhysicalDevice& device : devices)
      visible[&device_behind(device, device_type)] = true;
    registry().set_visible(visible);
  });
}

StatusOr<DeviceInfo> get_device_details(const PhysicalDevice& device) {
  return catching([&] { return device_behind(device, "").info(); });
}

StatusOr<MemoryInfo> get_memory_info(const std::string& device) {
  return catching([&] { return device_named(device).memory_counter().info(); });
}

Status reset_memory_stats(const std::string& device) {
  return catching([&] { device_named(device).memory_counter().reset_peak(); });
}

Status set_plugin_option(const std::string& name, const std::string& value) {
  return catching([&] {
    with_context([&] { return cat("the option '", name, "'"); },
                 [&] { registry().set_option(name, value); });
  });
}

}  // namespace config
}  // namespace tenon
