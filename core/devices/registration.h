// Calls a plugin's entry point and checks what it registers, without touching any registry.
#pragma once

#include <memory>
#include <vector>

#include "core/devices/device.h"
#include "core/devices/plugin_op.h"

namespace tenon {

using PluginEntry = decltype(&tenon_plugin_init);

struct Plugin {
  PluginInfo info;
  decltype(TenonPluginInfo::set_option) set_option = nullptr;
  std::vector<std::unique_ptr<DeviceType>> device_types;
  std::vector<std::unique_ptr<PluginOp>> ops;
};

// Throws the first cause of failure.
Plugin run_registration(PluginEntry entry);

}  // namespace tenon
