// Device names, in every spelling that TensorFlow's C++ or Python accepts.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tenon {

// What a name constrains. "auto", "" and "/device:*:*" constrain nothing.
struct DeviceName {
  std::string type;  // in capitals; empty for any
  std::optional<int64_t> index;
  // It names a job, replica or task other than this process.
  bool is_remote = false;
};

// Throws INVALID_ARGUMENT if the text is no name.
DeviceName parse_device_name(const std::string& text);

}  // namespace tenon
