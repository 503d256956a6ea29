#include "core/runtime/step_info.h"

#include <algorithm>
#include <set>

#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/host_memory.h"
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

std::vector<const Node*> nodes_of(const Plan& plan, const Step& step) {
  if (step.kind != Step::kKernel) return {};
  const Fusion* const fusion = plan.assignment(*step.node).fusion;
  return fusion != nullptr ? fusion->members : std::vector{step.node};
}

int64_t size_of(Value value, const SymbolValues& symbols) {
  return static_cast<int64_t>(byte_size(value.dtype(), evaluate(value.shape(), symbols)));
}

// Of a table that is only picked from, such as an embedding, no more is read than is picked.
int64_t bytes_read(Value operand, const std::vector<const Node*>& nodes,
                   const SymbolValues& symbols) {
  const int64_t whole = size_of(operand, symbols);
  int64_t read = 0;
  for (const Node* node : nodes) {
    if (node->op->has(kView)) continue;
    const bool picks = node->op->name == "Gather" || node->op->name == "Slice";
    for (size_t i = 0; i < node->inputs.size(); ++i) {
      if (node->inputs[i] && viewed(node->inputs[i]) == operand)
        read += picks && i == 0 ? size_of(node->output(), symbols) : whole;
    }
  }
  return read == 0 ? whole : std::min(read, whole);
}

}  // namespace

std::string result_at(const Node& node, const SymbolValues& symbols) {
  Types types = node.types;
  for (TensorType& type : types) {
    for (Dim& dim : type.shape) dim = dim.evaluate(symbols);
  }
  return to_string(types);
}

void count_work(const Plan& plan, const Step& step, const SymbolValues& symbols, StepInfo& info) {
  if (step.kind != Step::kKernel && step.kind != Step::kCopy) return;
  const std::vector<const Node*> nodes = nodes_of(plan, step);
  for (const Node* node : nodes) {
    if (node->op->multiply_adds != nullptr)
      info.flops += 2 * node->op->multiply_adds(*node).evaluate(symbols);
  }
  std::set<int> counted;
  for (const int buffer : step.inputs) {
    if (buffer != kNoBuffer && counted.insert(plan.buffers[buffer].value.id()).second)
      info.bytes += bytes_read(plan.buffers[buffer].value, nodes, symbols);
  }
  for (const int buffer : step.outputs) info.bytes += size_of(plan.buffers[buffer].value, symbols);
}

std::vector<int> StepEdges::add(const Plan& plan, const Step& step, int position) {
  const auto key = [](Value value) { return std::pair(&value.node(), value.index()); };
  std::set<int> reads;
  const auto read_from = [&](const auto& writers, const auto& written) {
    if (const auto found = writers.find(written); found != writers.end())
      reads.insert(found->second);
  };
  if (step.kind == Step::kCall) {
    for (const Value input : step.node->inputs) read_from(value_writers_, key(viewed(input)));
    for (const Value output : step.node->outputs()) value_writers_[key(output)] = position;
    return {reads.begin(), reads.end()};
  }
  for (const int index : step.inputs) {
    if (index == kNoBuffer) continue;
    const Buffer& buffer = plan.buffers[index];
    if (buffer.kind == Buffer::kResult) {
      read_from(value_writers_, key(buffer.value));
    } else {
      read_from(buffer_writers_, &buffer);
    }
  }
  for (const int index : step.outputs) {
    const Buffer& buffer = plan.buffers[index];
    buffer_writers_[&buffer] = position;
    if (step.kind != Step::kCopy || buffer.kind == Buffer::kOperand)
      value_writers_[key(buffer.value)] = position;
  }
  return {reads.begin(), reads.end()};
}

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
  } else if (step.kind == Step::kAppend) {
    info.kernel = "append";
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
