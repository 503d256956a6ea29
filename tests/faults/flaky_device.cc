#include "tests/faults/flaky_device.h"

#include <deque>
#include <tuple>
#include <utility>

#include "core/devices/loader.h"
#include "core/devices/registry.h"
#include "core/error.h"
#include "tenon/plugin/error.h"

namespace tenon::test {
namespace {

constexpr int64_t kNever = INT64_MAX;

int64_t left = kNever;
const TenonHost* core = nullptr;
TenonDeviceType real_device;
std::deque<TenonKernel> real_kernels;

TenonCode turn(TenonError* error) {
  return --left == -1 ? tenon_fail(error, TENON_INTERNAL, "it was this call's turn") : TENON_OK;
}

template <auto kFunction>
constexpr auto kFlaky = []<typename... Arguments>(Arguments... arguments) -> TenonCode {
  const TenonCode code = turn(std::get<TenonError*>(std::tuple(arguments...)));
  return code != TENON_OK ? code : (real_device.*kFunction)(arguments...);
};

template <auto kStage>
TenonCode flaky_stage(const TenonCall* call, TenonError* error) {
  const auto stage = static_cast<const TenonKernel*>(call->user_data)->*kStage;
  const TenonCode code = turn(error);
  return code != TENON_OK || stage == nullptr ? code : stage(call, error);
}

template <typename Result>
TenonCode make_state(const TenonCall* /*call*/, Result* result, TenonError* error) {
  if (const TenonCode code = turn(error)) return code;
  return plugin::guard(error, [&] {
    result->state = new int;
    result->destroy = [](void* state) { delete static_cast<int*>(state); };
  });
}

void add_device_type(const TenonHost* /*host*/, const TenonDeviceType* given) {
  TenonDeviceType type = real_device = *given;
  type.allocate = kFlaky<&TenonDeviceType::allocate>;
  type.copy = kFlaky<&TenonDeviceType::copy>;
  type.create_queue = kFlaky<&TenonDeviceType::create_queue>;
  // Even a wait that fails has seen the work through.
  type.wait = [](void* device, void* queue, TenonError* error) {
    const TenonCode code = real_device.wait(device, queue, error);
    return code != TENON_OK ? code : turn(error);
  };
  core->add_device_type(core, &type);
}

void add_kernel(const TenonHost* /*host*/, const TenonKernel* given) {
  TenonKernel kernel = *given;
  kernel.user_data = &real_kernels.emplace_back(*given);
  kernel.accept = flaky_stage<&TenonKernel::accept>;
  kernel.prepare = make_state<TenonPrepared>;
  kernel.bind = make_state<TenonBound>;
  kernel.run = flaky_stage<&TenonKernel::run>;
  core->add_kernel(core, &kernel);
}

TenonCode enter(const TenonHost* host, TenonError* error) {
  core = host;
  TenonHost ours = *host;
  ours.add_device_type = add_device_type;
  ours.add_kernel = add_kernel;
  return map_plugin(TENON_TEST_PLUGINS "/libtenon_deferred.so")(&ours, error);
}

}  // namespace

void add_flaky_device() {
  check(Registry::global().add("flaky", [] { return enter; }).status);
}

void fail_plugin_call_after(int64_t count) { left = count; }

bool plugin_call_has_failed() { return std::exchange(left, kNever) < 0; }

}  // namespace tenon::test
