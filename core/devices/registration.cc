#include "core/devices/registration.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "absl/strings/ascii.h"
#include "core/error.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

// The plugin's struct in the host's size: what it lacks is zero, what it adds is dropped.
template <typename T>
T adopt(const T* theirs, const char* what) {
  if (theirs == nullptr || theirs->struct_size < sizeof(size_t)) {
    invalid(what, " is null, or its struct_size is not set");
  }
  T ours{};
  std::memcpy(&ours, theirs, std::min(theirs->struct_size, sizeof ours));
  return ours;
}

template <typename... Functions>
bool all_or_none(Functions... functions) {
  return (... && (functions != nullptr)) || (... && (functions == nullptr));
}

class Registration {
 public:
  Plugin run(PluginEntry entry) {
    const TenonHost host{.struct_size = sizeof host,
                         .abi_major = TENON_ABI_MAJOR,
                         .abi_minor = TENON_ABI_MINOR,
                         .self = this,
                         .declare_plugin = callback<&Registration::declare_plugin>,
                         .add_device_type = callback<&Registration::add_device_type>,
                         .add_kernel = callback<&Registration::add_kernel>,
                         .add_op = callback<&Registration::add_op>};
    TenonError error{};
    const TenonCode code = entry(&host, &error);
    check(first_mistake_);
    check(plugin_status(code, error));
    expect_declared();
    return std::move(plugin_);
  }

 private:
  template <auto method, typename T>
  static void callback(const TenonHost* host, const T* argument) {
    auto& self = *static_cast<Registration*>(host->self);
    if (self.first_mistake_.ok()) self.first_mistake_ = catching([&] { (self.*method)(argument); });
  }

  void expect_declared() const {
    if (plugin_.info.name.empty()) invalid("the plugin did not start by calling declare_plugin");
  }

  void declare_plugin(const TenonPluginInfo* given) {
    const TenonPluginInfo info = adopt(given, "the plugin's info");
    if (info.abi_major != TENON_ABI_MAJOR || info.oldest_abi_minor > TENON_ABI_MINOR) {
      fail(StatusCode::kFailedPrecondition, "the plugin needs ABI ", info.abi_major, ".",
           info.oldest_abi_minor, ", and this host has ", TENON_ABI_MAJOR, ".", TENON_ABI_MINOR);
    }
    if (!plugin_.info.name.empty()) invalid("declare_plugin was called twice");
    plugin_.info.name = text_or_empty(info.name);
    plugin_.info.version = text_or_empty(info.version);
    plugin_.info.libraries = text_or_empty(info.libraries);
    plugin_.set_option = info.set_option;
    if (plugin_.info.name.empty()) invalid("the plugin has no name");
  }

  void add_device_type(const TenonDeviceType* given) {
    expect_declared();
    const TenonDeviceType type = adopt(given, "a device type");
    const std::string name = text_or_empty(type.name);
    const auto allowed = [](char c) {
      return absl::ascii_isupper(c) || absl::ascii_isdigit(c) || c == '_';
    };
    if (name == "AUTO" || name == "GPU" || name == "DEVICE" || name == "JOB" || name == "REPLICA" ||
        name == "TASK") {
      invalid("'", name, "' cannot name a device type: the word has a meaning in device names");
    }
    if (!absl::ascii_isupper(name[0]) || !std::ranges::all_of(name, allowed)) {
      invalid("'", name, "' cannot name a device type: use capital letters, digits and '_'");
    }
    if (find_type(name) != nullptr) invalid("the device type ", name, " was added twice");
    if (!all_or_none(type.allocate, type.free, type.copy)) {
      invalid(name, " must have all of allocate, free and copy, or none");
    }
    if (!all_or_none(type.create_queue, type.destroy_queue, type.wait)) {
      invalid(name, " must have all of create_queue, destroy_queue and wait, or none");
    }
    if (!all_or_none(type.begin_recording, type.end_recording, type.replay,
                     type.destroy_recording)) {
      invalid(name,
              " must have all of begin_recording, end_recording, replay and destroy_recording, or "
              "none");
    }
    if (type.begin_recording != nullptr && (type.wait == nullptr || type.allocate == nullptr))
      invalid(name, " needs memory and queues of its own to record");
    if (type.copy_within != nullptr && type.allocate == nullptr)
      invalid(name, " needs memory of its own for copy_within");
    if ((type.dlpack_type != 0) != (type.wait_for_all != nullptr) ||
        (type.dlpack_type != 0 && type.copy_within == nullptr))
      invalid(name, " needs all of dlpack_type, wait_for_all and copy_within to share tensors");
    if (type.alignment != 0 && !std::has_single_bit(type.alignment)) {
      invalid("the alignment of ", name, " is not a power of two");
    }
    plugin_.device_types.push_back(std::make_unique<DeviceType>(plugin_.info.name, type));
    plugin_.info.device_types.push_back(name);
  }

  void add_op(const TenonOp* given) {
    expect_declared();
    auto op = std::make_unique<PluginOp>(adopt(given, "an op"));
    if (find_own_op(op->def().name) != nullptr)
      invalid("the op ", op->def().name, " was added twice");
    plugin_.info.ops.push_back(op->def().name);
    plugin_.ops.push_back(std::move(op));
  }

  void add_kernel(const TenonKernel* given) {
    expect_declared();
    TenonKernel abi = adopt(given, "a kernel");
    const std::string op = text_or_empty(abi.op);
    const std::string name = abi.name != nullptr ? abi.name : op;
    const std::string type_name = text_or_empty(abi.device_type);
    DeviceType* type = find_type(type_name);
    PluginOp* own_op = abi.device_type == nullptr ? find_own_op(op) : nullptr;
    if (type == nullptr && own_op == nullptr) {
      if (abi.device_type == nullptr) {
        invalid("the kernel '", name, "' names no device type, and its op '", op,
                "' is not one that this plugin has added");
      }
      invalid("the kernel '", name, "' is for the device type '", type_name,
              "', which was not added");
    }
    // The plugin that defines an op with a domain may be loaded later.
    if (op != TENON_OP_LOOP && op != TENON_OP_GRAPH && !has_domain(op) && find_op(op) == nullptr) {
      invalid("the kernel '", name, "' is for the op '", op, "', which does not exist");
    }
    if (abi.run == nullptr) invalid("the kernel '", name, "' has no run function");
    if (op == TENON_OP_GRAPH && (abi.accept == nullptr || abi.prepare == nullptr))
      invalid("the graph compiler '", name, "' must have accept and prepare");
    if (op == TENON_OP_GRAPH && !type->kernels(op).empty())
      invalid(type_name, " has two graph compilers");
    abi.name = abi.op = abi.device_type = nullptr;
    abi.revision = std::max(abi.revision, 1);
    if (type != nullptr) {
      type->add_kernel({name, op, abi});
    } else {
      own_op->add_host_kernel({name, op, abi});
    }
    plugin_.info.kernels.push_back({name, op, type_name, static_cast<DType>(abi.dtype)});
  }

  PluginOp* find_own_op(const std::string& name) const {
    for (const auto& op : plugin_.ops) {
      if (op->def().name == name) return op.get();
    }
    return nullptr;
  }

  DeviceType* find_type(const std::string& name) const {
    for (const auto& type : plugin_.device_types) {
      if (type->name() == name) return type.get();
    }
    return nullptr;
  }

  Plugin plugin_;
  Status first_mistake_;
};

}  // namespace

Plugin run_registration(PluginEntry entry) { return Registration().run(entry); }

}  // namespace tenon
