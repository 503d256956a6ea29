#include "frontends/conformance/interposer.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "core/devices/loader.h"
#include "core/devices/registry.h"
#include "core/error.h"
#include "frontends/conformance/guarded_run.h"
#include "frontends/conformance/restore_probe.h"

namespace tenon::conformance {
namespace {

constexpr std::string_view kOraclePlugin = "reference";
constexpr const char* kPluginAlias = "reference under test";
constexpr const char* kOracleType = "REFERENCE";
// As a host device it is still offered strings, and still falls back to the oracle.
constexpr const char* kTypeAlias = "CPU";

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

// Nothing if it is malformed, in which case the core is given it as it is, and says so.
template <typename T>
std::optional<T> copy_of(const T* theirs) {
  if (theirs == nullptr || theirs->struct_size < sizeof(size_t)) return std::nullopt;
  T ours{};
  std::memcpy(&ours, theirs, std::min(theirs->struct_size, sizeof ours));
  ours.struct_size = sizeof ours;
  return ours;
}

const char* registered_type(const char* name) {
  return text_or_empty(name) == kOracleType ? kTypeAlias : name;
}

// Takes the installed CPU plugin's name, which keeps it out. What the device declines then goes to
// the oracle, so that no other plugin's error is blamed on this one.
TenonCode stand_in_for_cpu(const TenonHost* host, TenonError* /*error*/) {
  const TenonPluginInfo info{
      .struct_size = sizeof info, .abi_major = TENON_ABI_MAJOR, .name = "cpu"};
  host->declare_plugin(host, &info);
  return TENON_OK;
}

// The core keeps a composite whole for a kernel that generates code only if another could run it.
bool stands_behind(const RegisteredKernel& kernel, const RegisteredKernel& generator) {
  return (generator.abi.flags & TENON_KERNEL_JIT) != 0 && kernel.op == generator.op &&
         kernel.abi.priority < generator.abi.priority;
}

}  // namespace

Interposer& interposer() {
  static auto* const instance = new Interposer;
  return *instance;
}

void Interposer::load(const std::string& path, std::function<void(size_t)> on_first_run) {
  on_first_run_ = std::move(on_first_run);
  const std::string file = canonical_plugin_path(path);
  // Under another path, since the same file may also be the oracle.
  const PluginInfo info = Registry::global().add(file + " (under test)", [&] {
    entry_ = map_plugin(file);
    return enter;
  });
  if (!info.status.ok()) {
    fail(info.status.code(), absl::StrReplaceAll(info.status.message(), {{" (under test)", ""}}));
  }
  if (kernels_.size() > kMaxKernels) {
    unimplemented("the plugin has ", kernels_.size(), " kernels, and at most ", kMaxKernels,
                  " can be checked");
  }
  if (name_ != "cpu") Registry::global().add("nowhere", [] { return stand_in_for_cpu; });
  version_ = info.version;
  device_types_ = info.device_types;
}

TenonCode Interposer::enter(const TenonHost* host, TenonError* error) {
  TenonHost ours = *host;
  ours.declare_plugin = declare_plugin;
  ours.add_device_type = add_device_type;
  ours.add_kernel = add_kernel;
  interposer().core_ = host;
  return interposer().entry_(&ours, error);
}

void Interposer::declare_plugin(const TenonHost* /*host*/, const TenonPluginInfo* given) {
  Interposer& self = interposer();
  std::optional<TenonPluginInfo> info = copy_of(given);
  if (info) {
    self.name_ = text_or_empty(info->name);
    if (self.name_ == kOraclePlugin) info->name = kPluginAlias;
  }
  self.core_->declare_plugin(self.core_, info ? &*info : given);
}

void Interposer::add_device_type(const TenonHost* /*host*/, const TenonDeviceType* given) {
  Interposer& self = interposer();
  std::optional<TenonDeviceType> type = copy_of(given);
  if (type) {
    self.has_oracle_type_ |= text_or_empty(type->name) == kOracleType;
    type->name = registered_type(type->name);
    self.tables_[text_or_empty(type->name)] = *type;
    if (type->allocate != nullptr) type->allocate = allocate;
    if (type->begin_recording != nullptr) type->begin_recording = begin_recording;
    if (type->replay != nullptr) type->replay = replay;
  }
  self.core_->add_device_type(self.core_, type ? &*type : given);
}

void Interposer::add_kernel(const TenonHost* /*host*/, const TenonKernel* given) {
  Interposer& self = interposer();
  std::optional<TenonKernel> kernel = copy_of(given);
  if (kernel) {
    kernel->device_type = registered_type(kernel->device_type);
    const size_t position = self.kernels_.size();
    self.kernels_.push_back({text_or_empty(kernel->name != nullptr ? kernel->name : kernel->op),
                             text_or_empty(kernel->op), text_or_empty(kernel->device_type),
                             *kernel});
    self.has_run_.emplace_back(false);
    if (position < kMaxKernels) wrap_stages(position, *kernel);
  }
  self.core_->add_kernel(self.core_, kernel ? &*kernel : given);
}

void Interposer::set_option(const std::string& name, const std::string& value) const {
  const bool is_aliased = name_ == kOraclePlugin && name.starts_with(name_ + ".");
  check(config::set_plugin_option(is_aliased ? kPluginAlias + name.substr(name_.size()) : name,
                                  value));
}

DeviceInfo Interposer::choose_device(const std::string& name) {
  if (device_types_.empty()) fail(StatusCode::kNotFound, "the plugin adds no type of device");
  std::string wanted = name;
  if (has_oracle_type_)
    wanted = absl::StrReplaceAll(absl::AsciiStrToUpper(name), {{kOracleType, kTypeAlias}});
  if (name.empty()) {
    const auto has_device = [](const std::string& type) { return find_device(type).ok(); };
    const auto first = std::ranges::find_if(device_types_, has_device);
    wanted = first != device_types_.end() ? *first : device_types_.front();
  }
  const StatusOr<DeviceInfo> found = find_device(wanted);
  if (!found.ok()) {
    // The rest names the files that did not load, which are those that are kept out.
    const absl::string_view message = found.status().message();
    fail(found.status().code(), message.substr(0, message.find("; /")));
  }
  DeviceInfo device = *found;
  if (std::ranges::count(device_types_, device.type) == 0) {
    invalid(device.name, " belongs to the plugin '", device.plugin, "', not to '", name_, "'");
  }
  chosen_ = &tables_.at(device.type);
  return device;
}

std::string Interposer::with_own_names(const std::string& text) const {
  std::string result = absl::StrReplaceAll(text, {{kPluginAlias, cat(kOraclePlugin)}});
  return has_oracle_type_ ? absl::StrReplaceAll(result, {{kTypeAlias, kOracleType}}) : result;
}

void Interposer::reset() {
  controls_ = {};
  observations_.runs = 0;
  observations_.replays = 0;
  observations_.first_refusal.clear();
  observations_.overrun.clear();
  observations_.bad_restore.clear();
  allocations_left_ = kNoLimit;
}

TenonCode Interposer::begin_recording(void* device, void* queue, TenonError* error) {
  const Interposer& self = interposer();
  if (!self.controls_.records) return tenon_fail(error, TENON_UNIMPLEMENTED, "not in this case");
  return self.chosen_->begin_recording(device, queue, error);
}

TenonCode Interposer::replay(void* device, void* queue, void* recording, TenonError* error) {
  ++interposer().observations_.replays;
  return interposer().chosen_->replay(device, queue, recording, error);
}

TenonCode Interposer::allocate(void* device, size_t size, void** handle, TenonError* error) {
  Interposer& self = interposer();
  if (self.allocations_left_-- <= 0) {
    return tenon_fail(error, TENON_RESOURCE_EXHAUSTED, "the check has failed this allocation");
  }
  return self.chosen_->allocate(device, size, handle, error);
}

TenonCode Interposer::accept(size_t position, const TenonCall* call, TenonError* error) {
  const RegisteredKernel& wanted = kernels_[controls_.only_kernel.value_or(position)];
  const bool is_wanted = &wanted == &kernels_[position];
  if (!is_wanted && !stands_behind(kernels_[position], wanted)) {
    return tenon_fail(error, TENON_UNIMPLEMENTED, kShutOut);
  }
  const auto theirs = kernels_[position].abi.accept;
  const TenonCode code = theirs != nullptr ? theirs(call, error) : TENON_OK;
  const std::lock_guard lock(refusal_mutex_);
  if (is_wanted && code == TENON_UNIMPLEMENTED && observations_.first_refusal.empty())
    observations_.first_refusal = std::string(plugin_status(code, *error).message());
  return code;
}

TenonCode Interposer::prepare(size_t position, const TenonCall* call, TenonPrepared* prepared,
                              TenonError* error) {
  const RegisteredKernel& kernel = kernels_[position];
  const TenonCode code = kernel.abi.prepare(call, prepared, error);
  if (code != TENON_OK || !controls_.guarded || prepared->restorable_inputs == 0) return code;
  const StatusOr<std::string> fault = catching([&] { return probe_restore(kernel.abi, *call); });
  if (!fault.ok()) {
    observations_.bad_restore = std::string(fault.status().message());
  } else if (!fault->empty()) {
    observations_.bad_restore = cat("the kernel '", kernel.name, "' ", *fault);
  }
  return code;
}

TenonCode Interposer::bind(size_t position, const TenonCall* call, TenonBound* bound,
                           TenonError* error) {
  const TenonCode code = kernels_[position].abi.bind(call, bound, error);
  if (controls_.guarded) scratch_sizes_[call->node] = bound->scratch_size;
  return code;
}

TenonCode Interposer::run(size_t position, const TenonCall* call, TenonError* error) {
  ++observations_.runs;
  if (!has_run_[position].exchange(true)) on_first_run_(position);
  const TenonKernel& kernel = kernels_[position].abi;
  if (!controls_.guarded) return kernel.run(call, error);
  const Status status = catching([&] {
    const size_t scratch_size = kernel.bind != nullptr ? scratch_sizes_.at(call->node) : 0;
    const std::string overrun =
        controls_.with_gaps
            ? run_guarded_with_gaps(*chosen_, kernel, *call)
            : run_guarded(*chosen_, kernel, *call, scratch_size, controls_.overwritten_input);
    if (overrun.empty()) return;
    observations_.overrun = cat("the kernel '", kernels_[position].name, "' ", overrun);
    fail(StatusCode::kInternal, overrun);
  });
  return tenon_fail(error, status.raw_code(), std::string(status.message()).c_str());
}

}  // namespace tenon::conformance
