// Files that appear whole or not at all.
#pragma once

#include <string>
#include <string_view>

namespace tenon::cli {

// An older file stays until the new one is whole. A pipe or a device is written to as it is.
void write_file(const std::string& path, std::string_view text);

// Throws as `write_file` would for a bad path, and otherwise leaves no file there.
void clear_place_of(const std::string& path);

}  // namespace tenon::cli
