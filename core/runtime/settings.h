// The configuration as one run sees it.
#pragma once

#include <cstdint>

#include "core/runtime/plan.h"
#include "tenon/model.h"

namespace tenon {

struct Settings {
  friend bool operator==(const Settings&, const Settings&) = default;

  // A snapshot of the config, under this thread's scopes and the model's own options.
  static Settings now(const ModelOptions& options);

  // For constant work, which is always at full precision.
  TenonSettings for_prologue(const Plan& plan) const;
  // Throws UNIMPLEMENTED if determinism is asked of a device that does not promise it.
  TenonSettings for_step(const Plan& plan, const Node& node) const;
  // A device that merely stands in for the chosen one never lowers the precision.
  bool uses_tf32(const Plan& plan, const Node& node) const;

  int threads = 0;
  bool tf32 = false;
  bool deterministic = false;
  bool verify_constants = false;
  bool log_placement = false;
  int64_t options_version = 0;
};

}  // namespace tenon
