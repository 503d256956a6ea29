#include "core/runtime/step_info.h"

#include <algorithm>

#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/ops/op_def.h"

namespace tenon {
namespace {

const char* copy_name(const Plan& plan, const Step& step) {
  const Memory to = plan.buffers[step.outputs[0]].memory;
  if (plan.buffers[step.inputs[0]].memory == to) return "copy";
  return to == kDeviceMemory ? "upload" : "download";
}

// The type that the node computes in: that of its result, unless that is a mere truth value.
DType working_type(const Node& node) {
  const bool compares =
      node.types.empty() || (node.types[0].dtype == DType::bool_ && !node.inputs.empty());
  return compares ? node.inputs[0].dtype() : node.types[0].dtype;
}

void describe_members(const Assignment& assignment, StepInfo& info) {
  const Fusion& fusion = *assignment.fusion;
  const bool is_group = fusion.members.size() > 1 || assignment.choice.partition;
  info.sources.clear();
  for (const Node* member : fusion.members) {
    if (is_group) info.fused_ops.push_back(member->op->name);
    for (const std::string& source : member->sources) {
      if (std::ranges::count(info.sources, source) == 0) info.sources.push_back(source);
    }
  }
  if (!assignment.choice.partition) info.op = is_group ? "Fusion" : fusion.members[0]->op->name;
}

}  // namespace

StepInfo describe_step(const Plan& plan, const Step& step, const Settings& settings,
                       const BoundStep* bound) {
  const Node& node = *step.node;
  StepInfo info{.op = node.op->name,
                .sources = node.sources,
                .result = to_string(node.types),
                .device = "host",
                .kernel = "built in",
                .precision = std::string(name(working_type(node)))};
  if (step.kind == Step::kCopy) {
    info.op = "Copy";
    info.kernel = copy_name(plan, step);
    if (info.kernel != "copy" || plan.buffers[step.outputs[0]].memory == kDeviceMemory)
      info.device = plan.device->name();
  } else if (step.kind == Step::kKernel) {
    const Assignment& assignment = plan.assignment(node);
    info.device = assignment.choice.device->name();
    info.kernel = assignment.choice.kernel->name;
    info.refusal = assignment.refusal;
    if (assignment.fusion != nullptr) describe_members(assignment, info);
    const std::string needed = assignment.choice.device->text("needs_precision");
    if (!needed.empty() && working_type(node) == DType::float32) info.precision = needed;
    // Once it is bound, the kernel itself says what it used.
    if (bound == nullptr && settings.uses_tf32(plan, node)) info.precision = "tf32";
  }
  if (bound != nullptr && bound->kernel) {
    info.algorithm = bound->kernel->algorithm();
    if (!bound->kernel->precision().empty()) info.precision = bound->kernel->precision();
  }
  return info;
}

std::string placement_message(const StepInfo& step) {
  return cat("Executing op ", step.op,
             step.sources.empty() ? "" : cat(" (", join(step.sources), ")"), " in device ",
             step.device == "host" ? "" : "/job:localhost/replica:0/task:0/device:", step.device);
}

std::map<std::string, std::string> fallbacks(const Plan& plan) {
  std::map<std::string, std::string> ops;
  for (const Node* node : live_nodes(*plan.graph)) {
    if (node->op->has(kBuiltIn) || node->is_constant || !plan.assignment(*node).is_fallback)
      continue;
    ops.emplace(node->op->name, cat(node->op->name, " (", plan.assignment(*node).refusal, ")"));
  }
  return ops;
}

}  // namespace tenon
