// Stands between the core and the plugin under test, on the ABI alone: it calls the plugin's entry
// point with a host of its own, and registers the plugin's tables with a few functions wrapped. All
// else, `user_data` and the states included, passes through unchanged.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "tenon/device.h"

namespace tenon::conformance {

struct RegisteredKernel {
  DType dtype() const { return static_cast<DType>(abi.dtype); }

  std::string name;
  std::string op;
  std::string device_type;
  TenonKernel abi;  // the plugin's own functions; its strings are not to be read
};

// Change these only while nothing runs.
struct Controls {
  // All other kernels decline, so that one of a higher priority cannot hide this one.
  std::optional<size_t> only_kernel;
  // Kernels run between guard bands, one thread at a time. They must have been bound so too.
  bool guarded = false;
  // Off, recordings are declined, so that a fault in them shows in their own cases alone.
  bool records = false;
  // When guarded: the input whose memory the first output is given, if they are alike.
  std::optional<int> overwritten_input;
  // When guarded: the inputs that the kernel allows to have gaps are given some.
  bool with_gaps = false;
};

// What has happened since the last `reset`.
struct Observations {
  std::atomic<int64_t> runs = 0;  // of kernels
  std::atomic<int64_t> replays = 0;
  std::string first_refusal;
  std::string overrun;
  std::string bad_restore;
};

class Interposer {
 public:
  // Throws if the plugin does not load. `on_first_run` is told the position of a kernel.
  void load(const std::string& path, std::function<void(size_t)> on_first_run);
  // `name` is PLUGIN.KEY.
  void set_option(const std::string& name, const std::string& value) const;
  // One of the plugin's devices; the first, if `name` is empty. Throws if there is none.
  DeviceInfo choose_device(const std::string& name);

  bool has_devices() const { return !device_types_.empty(); }
  const std::string& name() const { return name_; }
  const std::string& version() const { return version_; }
  const std::deque<RegisteredKernel>& kernels() const { return kernels_; }
  // The plugin's own functions for the chosen device.
  const TenonDeviceType& device_table() const { return *chosen_; }
  // A plugin that has the oracle's names is registered under others. This puts its own back.
  std::string with_own_names(const std::string& text) const;

  void reset();
  Controls& controls() { return controls_; }
  Observations& observations() { return observations_; }
  // Lets this many allocations succeed, and makes all later ones fail.
  void fail_allocation_after(int64_t count) { allocations_left_ = count; }
  // Whether that has happened. Either way, it no longer will.
  bool allocation_has_failed() { return allocations_left_.exchange(kNoLimit) < 0; }

  // What the core calls in place of the functions of the kernel at `position`.
  TenonCode accept(size_t position, const TenonCall* call, TenonError* error);
  TenonCode prepare(size_t position, const TenonCall* call, TenonPrepared* prepared,
                    TenonError* error);
  TenonCode bind(size_t position, const TenonCall* call, TenonBound* bound, TenonError* error);
  TenonCode run(size_t position, const TenonCall* call, TenonError* error);

  // The reason that is given for a kernel that `only_kernel` shuts out.
  static constexpr const char* kShutOut = "another kernel is being checked";

 private:
  static TenonCode enter(const TenonHost* host, TenonError* error);
  static void declare_plugin(const TenonHost* host, const TenonPluginInfo* given);
  static void add_device_type(const TenonHost* host, const TenonDeviceType* given);
  static void add_kernel(const TenonHost* host, const TenonKernel* given);
  static TenonCode begin_recording(void* device, void* queue, TenonError* error);
  static TenonCode replay(void* device, void* queue, void* recording, TenonError* error);
  static TenonCode allocate(void* device, size_t size, void** handle, TenonError* error);

  decltype(&tenon_plugin_init) entry_ = nullptr;
  const TenonHost* core_ = nullptr;  // while the plugin registers
  std::string name_;
  std::string version_;
  bool has_oracle_type_ = false;
  std::map<std::string, TenonDeviceType> tables_;
  std::vector<std::string> device_types_;
  const TenonDeviceType* chosen_ = nullptr;
  std::deque<RegisteredKernel> kernels_;
  std::deque<std::atomic<bool>> has_run_;
  std::function<void(size_t)> on_first_run_;

  Controls controls_;
  Observations observations_;
  std::mutex refusal_mutex_;
  static constexpr int64_t kNoLimit = INT64_MAX;
  std::atomic<int64_t> allocations_left_ = kNoLimit;
  std::map<const TenonNode*, size_t> scratch_sizes_;  // the core keeps a node from bind to run
};

// The ABI's functions carry no context of ours, so a process has one.
Interposer& interposer();

// The ABI does not say which kernel a call is for, so each position has functions of its own.
inline constexpr size_t kMaxKernels = 1024;
void wrap_stages(size_t position, TenonKernel& kernel);

}  // namespace tenon::conformance
