// The process-wide configuration. Any thread may read or change it at any time; a run takes one
// snapshot when it starts. What concerns devices is in tenon/device.h.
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

// For eager ops and functions, and the default for models loaded from now on.
Fallback fallback();
void set_fallback(Fallback policy);
// TensorFlow's name for it: off is kError, and turning it on again gives kWarn.
bool get_soft_device_placement();
void set_soft_device_placement(bool enabled);

// Logs each step of each run with its device, at kInfo. Off by default.
bool get_log_device_placement();
void set_log_device_placement(bool enabled);

// The most threads that one op may use. 0, the default, leaves it to the device.
int intra_op_threads();
void set_intra_op_threads(int threads);

// The most threads that all runs in the process may use together. Runs that overlap share them out,
// and each has at least its caller's. 0, the default, is as many as the host's processors.
int max_threads();
void set_max_threads(int threads);

// Whether float32 matmuls and convolutions may round their operands to TF32, on a device that has
// it. It is a permission, and true by default with or without such a device. A change reaches
// models and functions that have already run. The result follows this thread's TensorFloat32Scope.
bool tensor_float_32_execution_enabled();
void enable_tensor_float_32_execution(bool enabled);

// Overrides that permission on this thread while it lives. A model's own option overrides both.
class [[nodiscard]] TensorFloat32Scope {
 public:
  explicit TensorFloat32Scope(bool enabled);
  TensorFloat32Scope(const TensorFloat32Scope&) = delete;
  TensorFloat32Scope& operator=(const TensorFloat32Scope&) = delete;
  ~TensorFloat32Scope();
};

// Asks for equal bits from equal inputs, on one machine with one configuration. A run on a device
// that does not advertise `determinism` then fails with UNIMPLEMENTED. Off by default.
bool is_op_determinism_enabled();
void enable_op_determinism();
void disable_op_determinism();

// Has each run hash the tensors behind its `guarantee_const`s, and fail with FAILED_PRECONDITION if
// one was changed in place. Off by default, since it reads them all.
bool verify_constants();
void set_verify_constants(bool enabled);

// Receives each message, on the thread that caused it. An empty callback restores the default,
// which writes to standard error.
using LogCallback = std::function<void(LogLevel, std::string_view)>;
void set_log_callback(LogCallback callback);

}  // namespace config

// What this build contains. These say nothing of the devices that are present.
namespace test {
bool is_built_with_cuda();
bool is_built_with_gpu_support();
// The compiler: our own, in the manner of XLA. tenon/testing.h has a macro to skip a test without
// it.
bool is_built_with_xla();
}  // namespace test

// Gives the message to the log callback.
void log_message(LogLevel level, std::string_view message);

// Such as "0.1.0".
std::string_view version();

}  // namespace tenon
