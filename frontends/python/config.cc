// The config, devices and plugins. The package `tenon.config` gives them their public faces.
#include "tenon/config.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core/devices/loader.h"
#include "frontends/python/bindings.h"
#include "tenon/device.h"
#include "tenon/limits.h"
#include "tenon/random.h"

namespace tenon::python {
namespace {

using nb::literals::operator""_a;  // NOLINT(misc-unused-using-decls)
using Physical = std::vector<std::pair<std::string, std::string>>;

// One of the scopes of the C++ API, which is open until `close`.
struct Scope {
  std::shared_ptr<void> open;
};

struct CapabilityObject {
  nb::object operator()(const std::vector<DType>& types) const {
    nb::list objects;
    for (const DType dtype : types) objects.append(from_dtype(dtype));
    return nb::tuple(objects);
  }
  nb::object operator()(const std::vector<int64_t>& numbers) const {
    return nb::tuple(nb::cast(numbers));
  }
  template <typename T>
  nb::object operator()(const T& value) const {
    return nb::cast(value);
  }
};

Physical as_pairs(const std::vector<config::PhysicalDevice>& devices) {
  Physical pairs;
  for (const config::PhysicalDevice& device : devices)
    pairs.emplace_back(device.name, device.device_type);
  return pairs;
}

void set_log_callback(const Anything& callback) {
  if (callback.is_none()) return config::set_log_callback(nullptr);
  config::set_log_callback([shared = share(callback)](LogLevel level, std::string_view message) {
    const HoldGil gil;
    try {
      call(shared_object(shared), static_cast<int>(level),
           nb::bytes(message.data(), message.size()));
    } catch (nb::python_error& error) {
      // Ctrl-C may land in the callback; the next poll must still see it.
      if (error.matches(PyExc_KeyboardInterrupt)) return PyErr_SetInterrupt();
      error.discard_as_unraisable(shared_object(shared));
    }
  });
}

// Python's truth, so that 0 and NumPy's bools will do.
template <void (*set)(bool)>
void set_switch(const Anything& enabled) {
  set(static_cast<bool>(nb::bool_(enabled)));
}

void bind_switches(nb::module_& module) {
  using namespace config;
  module.def("fallback", fallback)
      .def("set_fallback", set_fallback)
      .def("get_soft_device_placement", get_soft_device_placement,
           "Whether the fallback policy is other than 'error'.")
      .def("set_soft_device_placement", set_switch<set_soft_device_placement>, "enabled"_a,
           "Off is the fallback policy 'error'; on again is 'warn'.")
      .def("get_log_device_placement", get_log_device_placement)
      .def("set_log_device_placement", set_switch<set_log_device_placement>, "enabled"_a,
           "Logs each step of each run with its device.")
      .def("intra_op_threads", intra_op_threads)
      .def("set_intra_op_threads", set_intra_op_threads, "num_threads"_a,
           "The most threads that one op may use; 0 leaves it to the device.")
      .def("max_threads", max_threads)
      .def("set_max_threads", set_max_threads, "num_threads"_a,
           "The most threads for all runs together; 0 is as many as the host's processors.")
      .def("limits", limits, "The limits on what a file may ask for, by name.")
      .def(
          "set_limit",
          [](const std::string& name, int64_t value) { check(set_limit(name, value)); }, "name"_a,
          "value"_a)
      .def("tensor_float_32_execution_enabled", tensor_float_32_execution_enabled,
           "Whether TF32 is permitted, on a device that has it.")
      .def("enable_tensor_float_32_execution", set_switch<enable_tensor_float_32_execution>,
           "enabled"_a, "The change reaches models and functions that have already run.")
      .def("is_op_determinism_enabled", is_op_determinism_enabled)
      .def("enable_op_determinism", enable_op_determinism,
           "Refuses runs on a device that does not advertise `determinism`.")
      .def("disable_op_determinism", disable_op_determinism)
      .def("set_seed", random::set_seed, "seed"_a.none(),
           "Starts the random ops of all models again, from this seed; None is the system's "
           "entropy.")
      .def("verify_constants", verify_constants)
      .def("set_verify_constants", set_switch<set_verify_constants>, "enabled"_a,
           "Has each run check that no guaranteed tensor was changed in place.")
      .def("set_log_callback", python::set_log_callback, "callback"_a.none())
      .def("is_built_with_xla", test::is_built_with_xla)
      .def("is_built_with_cuda", test::is_built_with_cuda)
      .def("is_built_with_gpu_support", test::is_built_with_gpu_support);

  nb::class_<Scope>(module, "Scope").def("close", [](Scope& scope) { scope.open = nullptr; });
  module.def("open_tf32_scope",
             [](bool enabled) { return Scope{std::make_shared<TensorFloat32Scope>(enabled)}; });
  module.def("open_device_scope", [](const std::optional<std::string>& name) {
    return Scope{
        std::make_shared<DeviceScope>(name ? unwrap(device(*name)) : DeviceScope(nullptr))};
  });
}

void bind_descriptions(nb::module_& module) {
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_ro("name", &DeviceInfo::name)
      .def_ro("type", &DeviceInfo::type)
      .def_ro("plugin", &DeviceInfo::plugin)
      .def_ro("description", &DeviceInfo::description)
      .def_prop_ro("capabilities",
                   [](const DeviceInfo& device) {
                     std::map<std::string, Anything> objects;
                     for (const auto& [name, value] : device.capabilities)
                       objects.emplace(name, std::visit(CapabilityObject(), value));
                     return objects;
                   })
      .def("has", &DeviceInfo::has, "capability"_a,
           "Whether it advertises the capability, as anything but false.")
      .def("__repr__", [](const DeviceInfo& device) {
        return cat("<", device.name, ": ", device.description, ">");
      });
  nb::class_<KernelInfo>(module, "KernelInfo")
      .def_ro("name", &KernelInfo::name)
      .def_ro("op", &KernelInfo::op)
      .def_ro("device_type", &KernelInfo::device_type);
  nb::class_<PluginInfo>(module, "PluginInfo")
      .def_ro("path", &PluginInfo::path)
      .def_ro("name", &PluginInfo::name)
      .def_ro("version", &PluginInfo::version)
      .def_ro("libraries", &PluginInfo::libraries)
      .def_ro("device_types", &PluginInfo::device_types)
      .def_ro("ops", &PluginInfo::ops)
      .def_ro("kernels", &PluginInfo::kernels, nb::rv_policy::copy)
      .def_prop_ro(
          "error",
          [](const PluginInfo& plugin) {
            return plugin.status.ok() ? std::nullopt
                                      : std::optional(std::string(plugin.status.message()));
          },
          "Why it did not load.")
      .def("__repr__", [](const PluginInfo& plugin) { return cat("<plugin ", plugin.path, ">"); });
}

void bind_devices(nb::module_& module) {
  using namespace config;
  module.def("list_devices", list_devices, "The visible devices, in order of preference.")
      .def("list_plugins", list_plugins, "Every file that was tried, in order.")
      .def(
          "find_device", [](const std::string& name) { return unwrap(find_device(name)); },
          "name"_a, "The device that the name stands for on this thread, with its capabilities.")
      .def("load_plugin",
           [](const nb::bytes& path) {
             return unwrap(tenon::load_plugin({path.c_str(), path.size()}));
           })
      .def("add_installed_plugin",
           [](const nb::bytes& path) {
             add_installed_plugin({path.c_str(), path.size()});
           })
      .def("set_plugin_option",
           [](const std::string& name, const std::string& value) {
             check(set_plugin_option(name, value));
           })
      .def("list_physical_devices",
           [](const std::string& type) { return as_pairs(list_physical_devices(type)); })
      .def("get_visible_devices",
           [](const std::string& type) { return as_pairs(get_visible_devices(type)); })
      .def("set_visible_devices",
           [](const Physical& pairs, const std::string& type) {
             std::vector<PhysicalDevice> devices;
             for (const auto& [name, device_type] : pairs) devices.push_back({name, device_type});
             check(set_visible_devices(devices, type));
           })
      .def("get_device_details",
           [](const std::string& name, const std::string& type) {
             return unwrap(get_device_details({name, type}));
           })
      .def(
          "get_memory_info",
          [](const std::string& device) {
            const MemoryInfo memory = unwrap(get_memory_info(device));
            return std::map<std::string, int64_t>{{"current", memory.current},
                                                  {"peak", memory.peak},
                                                  {"allocations", memory.allocations}};
          },
          "device"_a,
          "Bytes in use now and at the peak. Devices that work on host memory share one count.")
      .def(
          "reset_memory_stats",
          [](const std::string& device) { check(reset_memory_stats(device)); }, "device"_a);
}

}  // namespace

void bind_config(nb::module_& module) {
  bind_switches(module);
  bind_descriptions(module);
  bind_devices(module);
}

}  // namespace tenon::python
