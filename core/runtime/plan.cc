#include "core/runtime/plan.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "absl/strings/str_join.h"
#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/ops/op_def.h"
#include "core/passes/passes.h"
#include "core/runtime/appends.h"
#include "core/runtime/fusion.h"
#include "core/runtime/partitioning.h"

namespace tenon {
namespace {

bool is_call_result(Value value) { return value.node().op->has(kCall); }

std::vector<Assignment> assign_all(const Graph& graph, const Placer& placer) {
  std::vector<Assignment> assignments(graph.num_values());
  std::map<std::string, std::string> failures;  // the first of each op
  std::vector<const Node*> nodes = live_nodes(graph);
  std::erase_if(nodes, [](const Node* node) { return node->op->has(kBuiltIn); });
  placer.try_assign_each(nodes, [&](const Node& node, StatusOr<Assignment> assignment) {
    if (!assignment.ok()) {
      failures.emplace(node.op->name, assignment.status().message());
      return;
    }
    if (placer.must_compile() && !node.is_constant && !assignment->refusal.empty()) {
      invalid("jit_compile is on, and ", placer.device().name(), " cannot run ", describe(node),
              ": ", assignment->refusal);
    }
    assignments[node.first_value_id] = *std::move(assignment);
  });
  std::vector<std::string> messages;
  messages.reserve(failures.size());
  for (const auto& [op, message] : failures) messages.push_back(message);
  if (!messages.empty()) unimplemented(absl::StrJoin(messages, "; "));
  return assignments;
}

// The nodes that a run computes. Each read of sizes comes as early as its operands allow, so that
// little is done twice when a guard on those sizes fails.
std::vector<const Node*> schedule(const Graph& graph) {
  std::vector<const Node*> nodes = live_nodes(graph);
  const int reads = static_cast<int>(
      std::ranges::count_if(nodes, [](const Node* n) { return ends_segment(*n); }));
  std::vector<int> needed_by(graph.num_values(), reads);
  std::vector<std::pair<int, const Node*>> ranked(nodes.size());
  int read = reads;
  for (size_t i = nodes.size(); i-- > 0;) {
    const Node& node = *nodes[i];
    const int rank = ends_segment(node) ? --read : needed_by[node.first_value_id];
    ranked[i] = {rank, &node};
    for (const Value input : node.inputs) {
      if (!input) continue;
      int& earliest = needed_by[input.node().first_value_id];
      earliest = std::min(earliest, rank);
    }
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<int, const Node*>::first);
  nodes.clear();
  for (const auto& [rank, node] : ranked) {
    if (!node->is_constant && !node->op->has(kView) && node->op->name != "Input")
      nodes.push_back(node);
  }
  return nodes;
}

// Moves the host's steps that need nothing of the device to the front, and then their uploads, so
// that they do not break up what the device records.
void bring_kernels_together(const Segment& segment, Plan& plan) {
  enum Stage { kOnHost, kUpload, kRest };
  std::map<int, Stage> stages;  // of the step that writes each buffer; the default is kOnHost
  const auto stage_of = [&](const Step& step) {
    return step.outputs.empty() ? kRest : stages[step.outputs[0]];
  };
  const std::span steps(plan.steps.begin() + segment.first_step,
                        plan.steps.begin() + segment.end_step);
  for (const Step& step : steps) {
    const auto is_late = [&](int buffer) {
      return buffer != kNoBuffer &&
             (plan.buffers[buffer].memory == kDeviceMemory || stages[buffer] != kOnHost);
    };
    for (const int buffer : step.outputs) {
      const bool on_host = plan.buffers[buffer].memory == kHostMemory;
      const bool must_stay =
          step.kind == Step::kKernel && (!on_host || step.node->op->has(kStateful));
      stages[buffer] = must_stay || std::ranges::any_of(step.inputs, is_late)
                           ? kRest
                           : (on_host ? kOnHost : kUpload);
    }
  }
  std::ranges::stable_sort(steps, {}, stage_of);
}

class Planner {
 public:
  explicit Planner(Plan& plan)
      : plan_(plan), graph_(*plan.graph), homes_(graph_.num_values(), {kNoBuffer, kNoBuffer}) {}

  void run(const std::vector<const Node*>& nodes) {
    plan_.segments.emplace_back();
    for (int i = 0; i < std::ssize(graph_.inputs()); ++i) {
      plan_.buffers[add_buffer(Buffer::kInput, kHostMemory, graph_.inputs()[i])].index = i;
    }
    // Sizes are written when a step first reads them, since a fusion may need no tensor of them.
    for (const Node* node : nodes) {
      if (node->op->name != "Sizes") add_node(*node);
    }
    for (int i = 0; i < std::ssize(graph_.outputs()); ++i) add_output(i);
    close_segment();
    if (plan_.device->can_record()) {
      for (const Segment& segment : plan_.segments) bring_kernels_together(segment, plan_);
    }
    note_uses();
    distribute_guards();
  }

 private:
  int add_buffer(Buffer::Kind kind, Memory memory, Value value) {
    const int buffer = static_cast<int>(plan_.buffers.size());
    plan_.buffers.push_back({kind, memory, value});
    if (kind != Buffer::kConstant && kind != Buffer::kGrown) homes_[value.id()][memory] = buffer;
    return buffer;
  }

  void add_step(Step step) { plan_.steps.push_back(std::move(step)); }

  // A buffer in `memory` that holds the value, after a copy if need be.
  int locate(Value value, Memory memory) {
    if (!value) return kNoBuffer;
    value = viewed(value);
    if (value.is_constant()) return add_buffer(Buffer::kConstant, memory, value);
    const auto& homes = homes_[value.id()];
    if (value.is("Sizes") && homes[kHostMemory] == kNoBuffer) add_node(value.node());
    if (const auto grown = grown_.find(value.id());
        grown != grown_.end() && homes[kHostMemory] == kNoBuffer)
      add_copy(grown->second, kHostMemory);
    if (is_call_result(value)) {
      const Memory first = can_stay_on_device(value) ? memory : kHostMemory;
      if (homes[first] == kNoBuffer) add_buffer(Buffer::kResult, first, value);
    }
    if (homes[memory] == kNoBuffer) {
      const int source = homes[memory == kHostMemory ? kDeviceMemory : kHostMemory];
      if (source == kNoBuffer)
        fail(StatusCode::kInternal, "no step computes ", describe(value.node()));
      add_copy(source, memory);
    }
    return homes[memory];
  }

  bool can_stay_on_device(Value value) const {
    return plan_.device->keeps_tensors() && info(value.dtype()).bits > 0;
  }

  void add_call(const Node& node) {
    Step step{Step::kCall, &node};
    for (const Value input : node.inputs) {
      const Value value = viewed(input);
      step.inputs.push_back(value.is_constant() ? locate(value, kHostMemory) : kNoBuffer);
      if (value.is_constant() || value.is("Input") || is_call_result(value)) continue;
      const bool on_host = homes_[value.id()][kHostMemory] != kNoBuffer || value.is("Sizes") ||
                           !can_stay_on_device(value);
      const auto is_held = [&](int buffer) {
        return buffer != kNoBuffer && plan_.buffers[buffer].kind == Buffer::kOperand;
      };
      if (std::ranges::any_of(homes_[value.id()], is_held)) continue;
      const int buffer = locate(value, on_host ? kHostMemory : kDeviceMemory);
      plan_.buffers[buffer].kind = Buffer::kOperand;
    }
    add_step(std::move(step));
    plan_.has_calls = true;
    start_segment();
  }

  void add_append(int index) {
    const Node& node = *plan_.appends[index].node;
    Step step{Step::kAppend, &node, {kNoBuffer}};
    for (const Value input : std::span(node.inputs).subspan(1))
      step.inputs.push_back(locate(input, kHostMemory));
    const int buffer = add_buffer(Buffer::kGrown, kHostMemory, node.output());
    plan_.buffers[buffer].index = index;
    grown_[node.output().id()] = buffer;
    step.outputs = {buffer};
    add_step(std::move(step));
  }

  // As `locate`, but a kernel that takes gaps reads a grown value where it is.
  int locate_input(const Node& node, size_t input, Memory memory) {
    const Value value = node.inputs[input];
    const auto grown = value ? grown_.find(value.id()) : grown_.end();
    if (grown == grown_.end() || node.op->has(kBuiltIn)) return locate(value, memory);
    KernelChoice& choice = plan_.assignments[node.first_value_id].choice;
    if (choice.loop || choice.partition || input >= 64 ||
        (choice.kernel->abi.strided_inputs >> input & 1) == 0)
      return locate(value, memory);
    choice.grown_inputs[input] = plan_.appends[plan_.buffers[grown->second].index].axis;
    return grown->second;
  }

  void add_node(const Node& node) {
    if (node.op->has(kCall)) return add_call(node);
    if (const auto append = std::ranges::find(plan_.appends, &node, &Append::node);
        append != plan_.appends.end())
      return add_append(static_cast<int>(append - plan_.appends.begin()));
    Step step{Step::kKernel, &node};
    Memory memory = kHostMemory;
    const Fusion* fusion = nullptr;
    if (node.op->has(kBuiltIn)) {
      step.kind = ends_segment(node) ? Step::kReadSizes : Step::kWriteSizes;
    } else {
      memory = memory_of(*plan_.assignment(node).choice.device);
      fusion = plan_.assignment(node).fusion;
    }
    for (size_t i = 0; i < node.inputs.size(); ++i)
      step.inputs.push_back(locate_input(node, i, memory));
    for (const Value output : fusion != nullptr ? fusion->outputs : node.outputs())
      step.outputs.push_back(add_buffer(Buffer::kArena, memory, output));
    add_step(std::move(step));
    if (ends_segment(node)) start_segment();
  }

  void start_segment() {
    close_segment();
    const Segment last = plan_.segments.back();
    plan_.segments.push_back({.first_step = last.end_step, .first_buffer = last.end_buffer});
  }

  int add_copy(int source, Memory memory) {
    const Value value = plan_.buffers[source].value;
    const int buffer = add_buffer(Buffer::kArena, memory, value);
    add_step({Step::kCopy, &value.node(), {source}, {buffer}});
    return buffer;
  }

  // An output is written in place, unless its memory is an input's, a constant's or another
  // output's. Where it may be wanted on the device, the copy is made there. The result of a call
  // is a tensor already.
  void add_output(int index) {
    const Value value = viewed(graph_.outputs()[index]);
    if (is_call_result(value) || std::ranges::count(plan_.appends, index, &Append::output) > 0)
      return;
    int buffer = locate(value, kHostMemory);
    if (plan_.buffers[buffer].kind != Buffer::kArena) {
      const bool on_device = can_stay_on_device(value) &&
                             (value.is("Input") || homes_[value.id()][kDeviceMemory] != kNoBuffer);
      if (on_device) buffer = add_copy(locate(value, kDeviceMemory), kDeviceMemory);
      buffer = add_copy(buffer, kHostMemory);
    }
    plan_.buffers[buffer].kind = Buffer::kOutput;
    plan_.buffers[buffer].index = index;
  }

  void close_segment() {
    plan_.segments.back().end_step = static_cast<int>(plan_.steps.size());
    plan_.segments.back().end_buffer = static_cast<int>(plan_.buffers.size());
  }

  void note_uses() {
    std::vector<int> uses(plan_.buffers.size());
    for (int index = 0; index < std::ssize(plan_.steps); ++index) {
      for (const std::vector<int>* buffers :
           {&plan_.steps[index].inputs, &plan_.steps[index].outputs}) {
        for (const int buffer : *buffers) {
          if (buffer == kNoBuffer) continue;
          plan_.buffers[buffer].last_step = index;
          ++uses[buffer];
        }
      }
    }
    for (int index = 0; plan_.device->keeps_tensors() && index < std::ssize(plan_.steps); ++index) {
      const Step& step = plan_.steps[index];
      if (step.kind != Step::kCopy) continue;
      int host = step.inputs[0];
      int device = step.outputs[0];
      if (plan_.buffers[host].memory == kDeviceMemory) std::swap(host, device);
      const Buffer::Kind kind = plan_.buffers[host].kind;
      if (plan_.buffers[device].memory != kDeviceMemory ||
          plan_.buffers[device].kind != Buffer::kArena || kind == Buffer::kArena ||
          kind == Buffer::kOperand || kind == Buffer::kResult)
        continue;
      // An output that the host computes may be uploaded as well.
      if (plan_.buffers[host].kind == Buffer::kOutput && host != step.outputs[0]) continue;
      plan_.buffers[host].port = plan_.buffers[device].port = static_cast<int>(plan_.ports.size());
      plan_.ports.push_back({index, host, uses[host] == 1});
    }
  }

  void distribute_guards() {
    std::map<std::string, size_t> known_from;
    std::set<std::string> of_inputs;
    for (const Value input : graph_.inputs()) collect_defined_symbols(input.node(), of_inputs);
    for (const std::string& symbol : of_inputs) known_from.emplace(symbol, 0);
    for (size_t i = 1; i < plan_.segments.size(); ++i) {
      std::set<std::string> symbols;
      collect_defined_symbols(*plan_.steps[plan_.segments[i].first_step - 1].node, symbols);
      for (const std::string& symbol : symbols) known_from.emplace(symbol, i);
    }
    for (const Guard& guard : graph_.guards()) {
      std::set<std::string> symbols;
      guard.dim.collect_symbols(symbols);
      size_t segment = 0;
      for (const std::string& symbol : symbols) segment = std::max(segment, known_from[symbol]);
      plan_.segments[segment].guards.push_back(guard);
    }
  }

  Plan& plan_;
  const Graph& graph_;
  std::vector<std::array<int, kNumMemories>> homes_;  // by value id
  std::map<int, int> grown_;                          // the same for the buffers with gaps
};

}  // namespace

const Node& Plan::add_fusion(Fusion fusion, Assignment assignment) {
  fusion.node.first_value_id = static_cast<int>(assignments.size());
  assignment.fusion = &fusions.emplace_back(std::move(fusion));
  assignments.push_back(std::move(assignment));
  return fusions.back().node;
}

TenonDType permitted_precision(const Plan& plan, const Node& node) {
  const bool lowers =
      plan.precision != DType::float32 && plan.assignment(node).choice.device == plan.device;
  return static_cast<TenonDType>(lowers ? plan.precision : DType::invalid);
}

Plan make_plan(const Graph& graph, const Placer& placer, bool optimize, Debugger debugger,
               bool grow_caches) {
  Plan plan{.device = &placer.device(),
            .must_compile = placer.must_compile(),
            .precision = placer.precision(),
            .debugger = std::move(debugger)};
  plan.graph = run_passes(graph, placer, optimize, plan.debugger);
  plan.assignments = assign_all(*plan.graph, placer);
  if (grow_caches) find_appends(plan);
  const std::vector<const Node*> nodes = form_partitions(schedule(*plan.graph), placer, plan);
  Planner(plan).run(optimize || placer.must_compile() ? fuse(nodes, placer, plan) : nodes);
  return plan;
}

}  // namespace tenon
