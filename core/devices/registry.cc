#include "core/devices/registry.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_split.h"
#include "core/devices/device_name.h"
#include "core/devices/loader.h"
#include "core/error.h"
#include "core/nearest.h"

namespace tenon {
namespace {

constexpr std::array<std::string_view, 2> kHostTypes = {"CPU", "REFERENCE"};

// Lower is better. Ties go by type, so that the order of loading does not matter.
std::pair<int64_t, std::string> rank(const Device* device) {
  return {-int64_t{device->preference()}, device->type().name()};
}

// The keys that a plugin's message ends with, after "option is" or "options are".
std::vector<std::string> keys_named_in(absl::string_view message) {
  for (const absl::string_view lead : {"option is ", "options are "}) {
    const size_t start = message.rfind(lead);
    if (start == absl::string_view::npos) continue;
    std::vector<std::string> keys = absl::StrSplit(message.substr(start + lead.size()),
                                                   absl::ByAnyChar(", "), absl::SkipEmpty());
    std::erase(keys, "and");
    return keys;
  }
  return {};
}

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
    for (const Plugin& other : plugins_) {
      for (const std::string& name : staged.info.ops) {
        if (std::ranges::count(other.info.ops, name) == 0) continue;
        fail(StatusCode::kAlreadyExists, "the op ", name, " is defined by the plugin '",
             other.info.name, "'");
      }
    }
    plugin = std::move(staged);
  });
  plugin.info.path = path;
  if (!status.ok()) plugin.info.status = {status.code(), cat(path, ": ", status.message())};
  Plugin& entry = earlier != plugins_.end() ? *earlier : plugins_.emplace_back();
  entry = std::move(plugin);
  preferred_ = nullptr;
  return entry.info;
}

std::vector<PluginInfo> Registry::plugins() const {
  const std::lock_guard lock(mutex_);
  std::vector<PluginInfo> infos;
  infos.reserve(plugins_.size());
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
  std::vector<const Device*> visible = all_devices();
  std::erase_if(visible, [&](const Device* device) { return !is_visible(*device); });
  return visible;
}

const Device& Registry::preferred() const {
  if (const Device* known = preferred_) return *known;
  const std::lock_guard lock(mutex_);
  const auto limit = [](const DeviceType* type) {
    return type->abi().highest_preference != 0 ? type->abi().highest_preference : INT32_MAX;
  };
  std::vector<const DeviceType*> types = device_types();
  std::ranges::stable_sort(types, std::greater(), limit);
  const Device* best = nullptr;
  for (const DeviceType* type : types) {
    if (best != nullptr && best->preference() > limit(type)) break;
    for (const auto& device : type->devices()) {
      if (!is_visible(*device) || device->has("needs_precision")) continue;
      if (best == nullptr || rank(device.get()) < rank(best)) best = device.get();
    }
  }
  if (best == nullptr) no_such_device("there is no device");
  return *(preferred_ = best);
}

const OpDef* Registry::find_op(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  for (const Plugin& plugin : plugins_) {
    for (const auto& op : plugin.ops) {
      if (op->def().name == name) return &op->def();
    }
  }
  return nullptr;
}

bool Registry::is_visible(const Device& device) const {
  const std::lock_guard lock(mutex_);
  return !hidden_.contains(&device);
}

void Registry::set_visible(const std::map<const Device*, bool>& changes) {
  const std::lock_guard lock(mutex_);
  for (const auto& [device, visible] : changes) {
    hidden_.erase(device);
    if (!visible) hidden_.insert(device);
  }
  preferred_ = nullptr;
}

void Registry::set_option(const std::string& name, const std::string& value) {
  const size_t dot = name.find('.');
  if (dot == std::string::npos) invalid("expected a name of the form PLUGIN.KEY");
  const std::lock_guard lock(mutex_);
  const auto plugin = std::ranges::find_if(plugins_, [&](const Plugin& candidate) {
    return candidate.info.status.ok() && candidate.info.name == name.substr(0, dot);
  });
  if (plugin == plugins_.end()) {
    const auto name_of = [](const Plugin& other) { return other.info.name; };
    fail(StatusCode::kNotFound, "no plugin named '", name.substr(0, dot), "' is loaded",
         did_you_mean(name.substr(0, dot), plugins_, name_of));
  }
  if (plugin->set_option == nullptr) invalid("the plugin '", plugin->info.name, "' has no options");
  TenonError error{};
  const std::string key = name.substr(dot + 1);
  const Status status =
      plugin_status(plugin->set_option(key.c_str(), value.c_str(), &error), error);
  if (!status.ok())
    fail(status.code(), status.message(), did_you_mean(key, keys_named_in(status.message())));
  for (const auto& type : plugin->device_types) {
    for (const auto& device : type->devices()) device->refresh();
  }
  preferred_ = nullptr;
  ++options_version_;
}

std::vector<const Device*> Registry::all_devices() const {
  std::vector<const Device*> all;
  for (const DeviceType* type : device_types()) {
    for (const auto& device : type->devices()) all.push_back(device.get());
  }
  std::ranges::stable_sort(all, {}, rank);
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
    message += all_devices().empty() ? "; no plugin offers one (see TENON_PLUGIN_PATH)"
                                     : "; set_visible_devices has hidden them all";
  } else {
    message +=
        "; the devices are " + join(all, [](const Device* device) { return device->name(); });
  }
  for (const PluginInfo& plugin : plugins()) {
    if (!plugin.status.ok()) message += cat("; ", plugin.status.message());
  }
  fail(StatusCode::kNotFound, message);
}

// Only GPU starts the drivers of types other than its own.
std::vector<const Device*> Registry::devices_of_type(const std::string& name) const {
  std::vector<const Device*> found;
  std::vector<const DeviceType*> candidates;
  if (name == "GPU") {
    found = devices();
    std::erase_if(found, [](const Device* device) { return !device->has("gpu"); });
    candidates = device_types();
  } else if (const DeviceType* type = find_type(name)) {
    for (const auto& device : type->devices()) found.push_back(device.get());
    candidates = {type};
  }
  if (!found.empty()) return found;
  std::string reasons;
  for (const DeviceType* type : candidates) {
    if (!type->devices().empty()) continue;
    reasons +=
        cat(type->name() == name ? "" : "; " + type->name(), ": ", type->why_no_device().message());
  }
  const auto hidden_gpu = [](const Device* device) { return device->has("gpu"); };
  if (name == "GPU" && std::ranges::any_of(all_devices(), hidden_gpu)) {
    no_such_device("set_visible_devices has hidden every GPU");
  }
  if (!reasons.empty()) fail(StatusCode::kUnavailable, "there is no ", name, " device", reasons);
  return found;
}

const Device& Registry::device(const std::string& name, const Device* outer) const {
  DeviceName wanted = parse_device_name(name);
  if (wanted.is_remote) no_such_device(cat("'", name, "' is not a device of this process"));
  if (wanted.type.empty()) {
    const Device& current = outer != nullptr ? *outer : preferred();
    if (!wanted.index) return current;
    wanted.type = current.type().name();
  }
  const std::vector<const Device*> candidates = devices_of_type(wanted.type);
  if (!wanted.index && std::ranges::count(candidates, outer) > 0) return *outer;
  const auto visible = [&](const Device* device) { return is_visible(*device); };
  const int64_t index =
      wanted.index.value_or(std::ranges::find_if(candidates, visible) - candidates.begin());
  if (candidates.empty() || (wanted.index && (index < 0 || index >= std::ssize(candidates)))) {
    std::vector<std::string> types;
    for (const DeviceType* type : device_types()) types.push_back(type->name());
    types.insert(types.end(), {"GPU", "auto"});
    no_such_device(cat("there is no device '", name, "'", did_you_mean(wanted.type, types)));
  }
  if (index == std::ssize(candidates) || !visible(candidates[index])) {
    no_such_device(cat("set_visible_devices has hidden '", name, "'"));
  }
  return *candidates[index];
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

const OpDef* find_any_op(const std::string& name) {
  return has_domain(name) ? Registry::global_with_installed().find_op(name) : find_op(name);
}

bool is_host_device(const Device& device) {
  return std::ranges::find(kHostTypes, device.type().name()) != kHostTypes.end();
}

}  // namespace tenon
