#include "tenon/config.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <utility>

namespace tenon {
namespace {

struct Config {
  std::atomic<Fallback> fallback = Fallback::kWarn;
  std::atomic<int> threads = 0;
  std::mutex log_mutex;
  config::LogCallback log_callback;
};

// Never destroyed, so that models may outlive main.
Config& global() {
  static auto* const instance = new Config;
  return *instance;
}

const char* label(LogLevel level) {
  if (level == LogLevel::kInfo) return "info";
  return level == LogLevel::kWarning ? "warning" : "error";
}

}  // namespace

namespace config {

Fallback fallback() { return global().fallback; }
void set_fallback(Fallback policy) { global().fallback = policy; }

int intra_op_threads() { return global().threads; }
void set_intra_op_threads(int threads) { global().threads = std::max(threads, 0); }

void set_log_callback(LogCallback callback) {
  const std::lock_guard lock(global().log_mutex);
  std::swap(global().log_callback, callback);
}

}  // namespace config

void log(LogLevel level, std::string_view message) {
  config::LogCallback callback;
  {
    const std::lock_guard lock(global().log_mutex);
    callback = global().log_callback;
  }
  if (callback) {
    callback(level, message);
  } else {
    std::fprintf(stderr, "%s: %.*s\n", label(level), static_cast<int>(message.size()),
                 message.data());
  }
}

std::string_view version() { return TENON_VERSION; }

}  // namespace tenon
