// Finds and maps plugin files. All that the core knows of shared objects is behind this header.
#pragma once

#include <string>
#include <vector>

#include "core/devices/registration.h"

namespace tenon {

// The absolute path without symbolic links, as far as it exists.
std::string canonical_plugin_path(const std::string& path);

// Maps the file for the rest of the process, and returns its entry point. Throws the reason if the
// file is no plugin.
PluginEntry map_plugin(const std::string& path);

// For a language whose package manager installs plugins. It has no effect once the installed
// plugins are loaded.
void add_installed_plugin(const std::string& file);

// The files named by TENON_PLUGIN_PATH, then the added ones, then those in the folder `tenon`
// beside libtenon.
std::vector<std::string> installed_plugin_files();

}  // namespace tenon
