#include "tenon/config.h"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <mutex>
#include <utility>

#include "core/config.h"
#include "core/scope_stack.h"

namespace tenon {
namespace {

struct Config {
  std::atomic<Fallback> fallback = Fallback::kWarn;
  std::atomic<int> threads = 0;
  std::atomic<int> max_threads = 0;
  std::atomic<bool> log_placement = false;
  std::atomic<bool> tf32 = true;
  std::atomic<bool> determinism = false;
  std::atomic<bool> verify_constants = false;
  std::mutex log_mutex;
  config::LogCallback log_callback;
};

// Never destroyed, so that models may outlive main.
Config& global() {
  static auto* const instance = new Config;
  return *instance;
}

thread_local ScopeStack<bool> tf32_scopes;

const char* label(LogLevel level) {
  if (level == LogLevel::kInfo) return "info";
  return level == LogLevel::kWarning ? "warning" : "error";
}

}  // namespace

namespace config {

Fallback fallback() { return global().fallback; }
void set_fallback(Fallback policy) { global().fallback = policy; }

bool get_soft_device_placement() { return fallback() != Fallback::kError; }
void set_soft_device_placement(bool enabled) {
  if (enabled != get_soft_device_placement()) {
    set_fallback(enabled ? Fallback::kWarn : Fallback::kError);
  }
}

bool get_log_device_placement() { return global().log_placement; }
void set_log_device_placement(bool enabled) { global().log_placement = enabled; }

int intra_op_threads() { return global().threads; }
void set_intra_op_threads(int threads) { global().threads = std::max(threads, 0); }

int max_threads() { return global().max_threads; }
void set_max_threads(int threads) { global().max_threads = std::max(threads, 0); }

bool tensor_float_32_execution_enabled() { return tf32_scopes.innermost_or(global().tf32); }
void enable_tensor_float_32_execution(bool enabled) { global().tf32 = enabled; }

TensorFloat32Scope::TensorFloat32Scope(bool enabled) { tf32_scopes.open(this, enabled); }
TensorFloat32Scope::~TensorFloat32Scope() { tf32_scopes.close(this); }

bool is_op_determinism_enabled() { return global().determinism; }
void enable_op_determinism() { global().determinism = true; }
void disable_op_determinism() { global().determinism = false; }

bool verify_constants() { return global().verify_constants; }
void set_verify_constants(bool enabled) { global().verify_constants = enabled; }

void set_log_callback(LogCallback callback) {
  const std::lock_guard lock(global().log_mutex);
  std::swap(global().log_callback, callback);
}

}  // namespace config

int open_tf32_scopes() { return tf32_scopes.depth(); }

bool test::is_built_with_cuda() { return TENON_WITH_CUDA != 0; }
bool test::is_built_with_xla() { return TENON_WITH_XLA != 0; }
bool test::is_built_with_gpu_support() { return is_built_with_cuda(); }

void log_message(LogLevel level, std::string_view message) {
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
