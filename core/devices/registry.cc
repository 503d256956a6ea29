#include "core/devices/registry.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "core/devices/loader.h"
#include "core/error.h"

namespace tenon {
namespace {

constexpr std::array<std::string_view, 2> kHostTypes = {"CPU", "REFERENCE"};

}  // namespace

Registry& Registry::global() {
  // Never destroyed: drivers may be gone by the time that static destructors run.
  static auto* const registry = new Registry;
  return *registry;
}

Registry& Registry::global_with_installed() {
  static std::once_flag searched;
  std::call_once(searched, [] {
    for (const std::string& file : installed_plugin_files()) global().load(file);
  });
  return global();
}

PluginInfo Registry::load(const std::string& path) {
  const std::string file = canonical_plugin_path(path);
  return add(file, [&] { return map_plugin(file); });
}

PluginInfo Registry::add(const std::string& path, const std::function<PluginEntry()>& find_entry) {
  const std::lock_guard lock(mutex_);
  const auto earlier = std::ranges::find_if(
      plugins_, [&](const Plugin& plugin) { return plugin.info.path == path; });
  if (earlier != plugins_.end() && earlier->info.status.ok()) return earlier->info;

  Plugin plugin;
  const Status status = catching([&] {
    Plugin staged = run_registration(find_entry());
    for (const Plugin& other : plugins_) {
      if (other.info.name != staged.info.name) continue;
      fail(StatusCode::kAlreadyExists, "a plugin named '", other.info.name,
           "' is already loaded from ", other.info.path);
    }
    for (const std::string& name : staged.info.device_types) {
      if (const DeviceType* other = find_type(name)) {
        fail(StatusCode::kAlreadyExists, "the device type ", name, " belongs to the plugin '",
             other->plugin(), "'");
      }
    }
    plugin = std::move(staged);
  });
  plugin.info.path = path;
  if (!status.ok()) plugin.info.status = {status.code(), cat(path, ": ", status.message())};
  Plugin& entry = earlier != plugins_.end() ? *earlier : plugins_.emplace_back();
  entry = std::move(plugin);
  return entry.info;
}

std::vector<PluginInfo> Registry::plugins() const {
  const std::lock_guard lock(mutex_);
  std::vector<PluginInfo> infos;
  for (const Plugin& plugin : plugins_) infos.push_back(plugin.info);
  return infos;
}

std::vector<const DeviceType*> Registry::device_types() const {
  const std::lock_guard lock(mutex_);
  std::vector<const DeviceType*> types;
  for (const Plugin& plugin : plugins_) {
    for (const auto& type : plugin.device_types) types.push_back(type.get());
  }
  return types;
}

std::vector<const Device*> Registry::devices() const {
  std::vector<const Device*> all;
  for (const DeviceType* type : device_types()) {
    for (const auto& device : type->devices()) all.push_back(device.get());
  }
  // Ties go by type, so that the order of loading does not matter.
  std::ranges::stable_sort(all, {}, [](const Device* device) {
    return std::pair(-int64_t{device->preference()}, device->type().name());
  });
  return all;
}

const DeviceType* Registry::find_type(const std::string& name) const {
  for (const DeviceType* type : device_types()) {
    if (type->name() == name) return type;
  }
  return nullptr;
}

void Registry::no_such_device(const std::string& problem) const {
  const std::vector<const Device*> all = devices();
  std::string message = problem;
  if (all.empty()) {
    message += "; no plugin offers one (see TENON_PLUGIN_PATH)";
  } else {
    message +=
        "; the devices are " + join(all, [](const Device* device) { return device->name(); });
  }
  for (const PluginInfo& plugin : plugins()) {
    if (!plugin.status.ok()) message += cat("; ", plugin.status.message());
  }
  fail(StatusCode::kNotFound, message);
}

const Device& Registry::device(const std::string& name) const {
  const std::string upper = absl::AsciiStrToUpper(name);
  if (upper == "AUTO") {
    const std::vector<const Device*> all = devices();
    if (all.empty()) no_such_device("there is no device");
    return *all.front();
  }
  const size_t colon = upper.find(':');
  const DeviceType* type = find_type(upper.substr(0, colon));
  if (type != nullptr && type->devices().empty()) {
    fail(StatusCode::kUnavailable, "there is no ", type->name(),
         " device: ", type->why_no_device().message());
  }
  uint64_t index = 0;
  const bool parsed =
      colon == std::string::npos || absl::SimpleAtoi(upper.substr(colon + 1), &index);
  if (type == nullptr || !parsed || index >= type->devices().size()) {
    no_such_device(cat("there is no device '", name, "'"));
  }
  return *type->devices()[index];
}

std::vector<const Device*> Registry::chain(const Device& device) const {
  std::vector<const Device*> devices = {&device};
  const auto* own = std::ranges::find(kHostTypes, device.type().name());
  for (const auto* name = own == kHostTypes.end() ? kHostTypes.begin() : own + 1;
       name != kHostTypes.end(); ++name) {
    const DeviceType* type = find_type(std::string(*name));
    if (type != nullptr && !type->devices().empty()) devices.push_back(type->devices()[0].get());
  }
  return devices;
}

bool is_host_device(const Device& device) {
  return std::ranges::find(kHostTypes, device.type().name()) != kHostTypes.end();
}

StatusOr<PluginInfo> load_plugin(const std::string& path) {
  return catching([&] {
    PluginInfo info = Registry::global().load(path);
    check(info.status);
    return info;
  });
}

std::vector<PluginInfo> list_plugins() { return Registry::global_with_installed().plugins(); }

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> infos;
  for (const Device* device : Registry::global_with_installed().devices()) {
    infos.push_back(device->info());
  }
  return infos;
}

std::map<std::string, Status> unavailable_device_types() {
  std::map<std::string, Status> reasons;
  for (const DeviceType* type : Registry::global_with_installed().device_types()) {
    if (type->devices().empty()) reasons[type->name()] = type->why_no_device();
  }
  return reasons;
}

}  // namespace tenon
