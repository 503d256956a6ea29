#include "frontends/cli/compare/watched_run.h"

#include <algorithm>
#include <cstring>

#include "core/devices/registry.h"
#include "core/error.h"
#include "core/ops/op_def.h"
#include "core/runtime/inputs.h"
#include "core/runtime/runner.h"
#include "core/runtime/step_info.h"
#include "core/sequence.h"

namespace tenon::cli {
namespace {

struct RunEnded {};

bool is_watched(const Step& step) { return step.kind == Step::kKernel || step.kind == Step::kCall; }

// Those of the steps at these positions, in the graph's order.
Nodes kernel_nodes(const Plan& plan, const std::vector<int>& steps) {
  Nodes nodes;
  for (const int index : steps) {
    const Node* node = plan.steps[index].node;
    const Fusion* fusion = node->op->has(kCall) ? nullptr : plan.assignment(*node).fusion;
    std::ranges::copy(fusion != nullptr ? fusion->members : Nodes{node}, std::back_inserter(nodes));
  }
  std::ranges::sort(nodes, {}, &Node::first_value_id);
  return nodes;
}

// It ends with the segment, beyond which sizes are not known yet.
Nodes neighbourhood(const Plan& plan, int index, int reach) {
  std::vector<int> steps = {index};
  for (const int direction : {-1, 1}) {
    int left = reach;
    for (int i = index + direction; left > 0 && i >= 0 && i < std::ssize(plan.steps);
         i += direction) {
      if (plan.steps[i].kind != Step::kCopy && ends_segment(*plan.steps[i].node)) break;
      if (plan.steps[i].kind != Step::kKernel) continue;
      steps.push_back(i);
      --left;
    }
  }
  return kernel_nodes(plan, steps);
}

Values last_reads(const Plan& plan, int index) {
  Values values;
  for (const int input : plan.steps[index].inputs) {
    if (input == kNoBuffer) continue;
    // A value may have a buffer in each memory.
    const Value value = plan.buffers[input].value;
    const auto outlives = [&](const Buffer& buffer) {
      return buffer.value == value &&
             (buffer.last_step > index || buffer.kind == Buffer::kOperand ||
              buffer.kind == Buffer::kResult);
    };
    if (std::ranges::none_of(plan.buffers, outlives)) values.push_back(value);
  }
  return values;
}

Tensor read_buffer(const Plan& plan, int index, const SymbolValues& symbols, Workspace& workspace) {
  const Buffer& buffer = plan.buffers[index];
  if (info(buffer.value.dtype()).bits == 0) return {};
  Tensor tensor =
      unwrap(Tensor::allocate(buffer.value.dtype(), evaluate(buffer.value.shape(), symbols)));
  const TenonMemory place = workspace.lists().places[index];
  if (buffer.memory == kDeviceMemory) {
    workspace.queue().copy(TENON_COPY_TO_HOST, tensor.data(), place, tensor.byte_size());
    workspace.queue().wait();
  } else if (tensor.byte_size() > 0) {
    std::memcpy(tensor.data(), tenon_address(place), tensor.byte_size());
  }
  return tensor;
}

}  // namespace

std::optional<NamedTensors> watch_run(std::shared_ptr<const Source> source,
                                      const ModelOptions& options, const NamedTensors& feeds,
                                      const std::function<bool(const WatchedStep&)>& watch) {
  // The run will take the pool's only workspace, which knows where each buffer is.
  const auto pool = std::make_shared<WorkspacePool>(device_named(options.device));
  std::unique_ptr<Workspace> idle = pool->take();
  Workspace& workspace = *idle;
  pool->give_back(std::move(idle));

  const Settings settings = Settings::now(options);
  const auto observer = [&](const Plan& plan, const Step& step, const BoundStep& bound, double) {
    if (!is_watched(step)) return;
    const auto index = static_cast<int>(&step - plan.steps.data());
    WatchedStep watched{
        .is_first = &step == &*std::ranges::find_if(plan.steps, is_watched),
        .is_call = step.kind == Step::kCall,
        .number = index + 1,
        .info = describe_step(plan, step, settings, &bound),
        .symbols = workspace.lists().segments.back()->symbols,
        .nodes = kernel_nodes(plan, {index}),
        .last_reads = last_reads(plan, index),
        .neighbourhood = [&](int reach) { return neighbourhood(plan, index, reach); }};
    for (const int buffer : step.outputs) {
      watched.outputs.push_back(plan.buffers[buffer].value);
      watched.results.push_back(read_buffer(plan, buffer, watched.symbols, workspace));
    }
    for (const Value result : watched.is_call ? step.node->outputs() : Values()) {
      watched.outputs.push_back(result);
      watched.results.push_back(unwrap(workspace.lists().held[result.id()].to_host()));
    }
    if (!watch(watched)) throw RunEnded{};
  };

  Runner runner(std::move(source), options, pool);
  try {
    const std::vector<Tensor> results =
        runner.run(inputs_in_order(runner.signature(), feeds), {.observer = observer});
    NamedTensors outputs;
    for (size_t i = 0; i < results.size(); ++i)
      outputs[runner.signature().outputs[i].name] =
          results[i].dtype() == DType::variant ? detached(results[i], false) : results[i];
    return outputs;
  } catch (const RunEnded&) {
    return std::nullopt;
  }
}

}  // namespace tenon::cli
