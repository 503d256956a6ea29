#include "core/runtime/settings.h"

#include "core/devices/registry.h"
#include "core/error.h"

namespace tenon {

Settings Settings::now(const ModelOptions& options) {
  return {.threads = options.threads.value_or(config::intra_op_threads()),
          .tf32 = options.tf32.value_or(config::tensor_float_32_execution_enabled()),
          .deterministic = config::is_op_determinism_enabled(),
          .verify_constants = options.verify_constants.value_or(config::verify_constants()),
          .log_placement = config::get_log_device_placement(),
          .options_version = Registry::global().options_version()};
}

TenonSettings Settings::for_prologue(const Plan& plan) const {
  return {.struct_size = sizeof(TenonSettings),
          .threads = threads,
          .must_compile = plan.must_compile ? 1 : 0};
}

TenonSettings Settings::for_step(const Plan& plan, const Node& node) const {
  const Device& device = *plan.assignment(node).choice.device;
  if (deterministic && !device.has("determinism")) {
    unimplemented(describe(node), ": op determinism is enabled, and ", device.name(),
                  " does not advertise it");
  }
  TenonSettings settings = for_prologue(plan);
  settings.tf32 = uses_tf32(plan, node) ? 1 : 0;
  settings.deterministic = deterministic ? 1 : 0;
  settings.precision = permitted_precision(plan, node);
  return settings;
}

bool Settings::uses_tf32(const Plan& plan, const Node& node) const {
  const KernelChoice& choice = plan.assignment(node).choice;
  return tf32 && (choice.kernel->abi.flags & TENON_KERNEL_USES_TF32) != 0 &&
         node.types[0].dtype == DType::float32 && choice.device == plan.device &&
         choice.device->has("tf32");
}

}  // namespace tenon
