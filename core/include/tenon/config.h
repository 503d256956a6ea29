// The process-wide configuration. Any thread may read or change it at any time; a run takes one
// snapshot when it starts.
#pragma once

#include <functional>
#include <string_view>

namespace tenon {

// What happens when the chosen device cannot run an op and the host could.
enum class Fallback {
  kWarn,   // run it on the host, and log the ops once per model
  kError,  // refuse the model
  kAllow,  // run it on the host
};

enum class LogLevel { kInfo, kWarning, kError };

namespace config {

// The default for models loaded from now on.
Fallback fallback();
void set_fallback(Fallback policy);

// The most threads that one op may use. 0, the default, leaves it to the device.
int intra_op_threads();
void set_intra_op_threads(int threads);

// Receives each message, on the thread that caused it. An empty callback restores the default,
// which writes to standard error.
using LogCallback = std::function<void(LogLevel, std::string_view)>;
void set_log_callback(LogCallback callback);

}  // namespace config

void log(LogLevel level, std::string_view message);

// Such as "0.1.0".
std::string_view version();

}  // namespace tenon
