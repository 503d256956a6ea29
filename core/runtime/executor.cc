#include "core/runtime/executor.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "core/elements.h"
#include "core/error.h"
#include "core/tensor_parts.h"

namespace tenon {

Execution::Execution(const Plan& plan, const Prologue& prologue, Workspace& workspace,
                     const Request& request)
    : plan_(plan),
      prologue_(prologue),
      workspace_(workspace),
      request_(request),
      segments_(workspace.lists().segments),
      places_(workspace.lists().places),
      operands_(workspace.lists().operands),
      outputs_(plan.graph->outputs().size()) {
  places_.assign(plan.buffers.size(), {});
}

Execution::~Execution() {
  // The failure that ended the run is the one to report.
  if (queue_is_busy_) catching([&] { wait(); }).IgnoreError();
  segments_.clear();
}

Ints Execution::run(std::shared_ptr<const BoundSegment> binding) {
  const Segment& segment = plan_.segments[segments_.size()];
  const BoundSegment& bound = *binding;
  const StepObserver& observer = request_.observer;
  if (&segment == &plan_.segments.back()) check_targets(bound);
  locate_buffers(segment, bound);
  segments_.push_back(std::move(binding));

  for (int index = segment.first_step; index < segment.end_step; ++index) {
    if (index > 0) stop_if_cancelled();
    const BoundStep& step = bound.steps[index - segment.first_step];
    if (!observer) {
      run_step(index, step);
      continue;
    }
    const auto start = std::chrono::steady_clock::now();
    run_step(index, step);
    wait();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    observer(plan_, plan_.steps[index], step, time.count());
  }
  wait();

  Ints sizes;
  if (&segment != &plan_.segments.back()) {
    const Step& read = plan_.steps[segment.end_step - 1];
    const Tensor tensor = unwrap(Tensor::borrow(read.node->inputs[0].dtype(),
                                                {std::ssize(read.node->attr<Shape>("symbols"))},
                                                tenon_address(places_[read.inputs[0]])));
    for (int64_t i = 0; i < tensor.size(); ++i) sizes.push_back(element_as_int(tensor, i));
  }
  return sizes;
}

std::vector<Tensor> Execution::outputs() {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Tensor& output = outputs_[i];
    TensorParts::set_layout(output, segments_.back()->output_layouts[i]);
    // Its strings or objects are still those of the inputs and constants.
    if (info(output.dtype()).bits == 0) output = unwrap(output.copy());
    if (i >= request_.targets.size() || !request_.targets[i]) continue;
    if (output.data() != request_.targets[i].data()) copy_elements(output, request_.targets[i]);
    output = request_.targets[i];
  }
  return std::move(outputs_);
}

void Execution::check_targets(const BoundSegment& last) const {
  for (size_t i = 0; i < request_.targets.size(); ++i) {
    const Tensor& target = request_.targets[i];
    const TensorLayout& layout = *last.output_layouts[i];
    if (target && (target.dtype() != layout.dtype || target.shape() != layout.shape)) {
      invalid("output '", request_.signature.outputs[i].name, "' is ", name(layout.dtype), "[",
              join(layout.shape), "], and the tensor given for it is ", type_string(target));
    }
  }
  // From here on they may be written, even if the run then fails.
  for (const Tensor& target : request_.targets) {
    if (!target) continue;
    target.mark_changed();
    for (const Tensor& input : request_.inputs) {
      if (may_overlap(input, target)) input.mark_changed();
    }
  }
}

// Steps write straight into the caller's tensor, once it is known to fit and if no step reads it.
void* Execution::locate_output(int index, size_t size, bool in_last_segment) {
  if (in_last_segment && index < std::ssize(request_.targets)) {
    const Tensor& target = request_.targets[index];
    const auto overlaps = [&](const Tensor& input) { return may_overlap(input, target); };
    if (target && target.is_dense() && std::ranges::none_of(request_.inputs, overlaps)) {
      return (outputs_[index] = target).data();
    }
  }
  return (outputs_[index] = TensorParts::join(nullptr, allocate_storage(size))).data();
}

void Execution::locate_buffers(const Segment& segment, const BoundSegment& bound) {
  for (const Memory memory : {kHostMemory, kDeviceMemory}) {
    arenas_[memory] = workspace_.arena(segments_.size(), memory, bound.arena_sizes[memory]);
  }
  for (int index = segment.first_buffer; index < segment.end_buffer; ++index) {
    const Buffer& buffer = plan_.buffers[index];
    const BoundBuffer& slot = bound.buffers[index - segment.first_buffer];
    switch (buffer.kind) {
      case Buffer::kInput: {
        const Tensor& input = request_.inputs[buffer.index];
        const bool as_it_is = input.is_dense() || buffer.last_step < 0;
        places_[index] = {
            (as_it_is ? input : dense_inputs_.emplace_back(unwrap(input.copy()))).data()};
        break;
      }
      case Buffer::kConstant:
        places_[index] = {prologue_.blocks[index].get()};
        break;
      case Buffer::kOutput:
        places_[index] = {
            locate_output(buffer.index, slot.size, &segment == &plan_.segments.back())};
        break;
      case Buffer::kArena:
        places_[index] = {arenas_[buffer.memory], slot.offset};
        break;
    }
  }
}

void Execution::run_step(int index, const BoundStep& bound) {
  const Step& step = plan_.steps[index];
  if (bound.kernel) {
    run_kernel(index, bound);
  } else if (bound.sizes) {
    wait();
    std::memcpy(tenon_address(places_[step.outputs[0]]), bound.sizes.data(), bound.copy_size);
  } else if (bound.copy_size > 0) {
    copy(step, bound.copy_size);
  }
}

void Execution::run_kernel(int index, const BoundStep& bound) {
  const Step& step = plan_.steps[index];
  const KernelChoice& choice = plan_.assignment(*step.node).choice;
  operands_.clear();
  for (const int buffer : step.inputs)
    operands_.push_back(buffer == kNoBuffer ? TenonMemory{} : places_[buffer]);
  for (const int buffer : step.outputs) operands_.push_back(places_[buffer]);
  KernelArguments arguments{
      .inputs = operands_.data(),
      .outputs = operands_.data() + step.inputs.size(),
      .scratch = {arenas_[plan_.buffers[step.outputs[0]].memory], bound.scratch_offset}};
  if (choice.device == plan_.device) {
    queue_is_busy_ = true;
    arguments.queue = workspace_.queue().handle();
    if ((choice.kernel->abi.flags & TENON_KERNEL_REPORTS_FAULTS) != 0) {
      arguments.fault_word = workspace_.fault_word();
      arguments.fault_id = index + 1;
      may_fault_ = true;
    }
  } else {
    // Queued work may yet write what this step reads, or read what it overwrites.
    wait();
  }
  bound.kernel->run(*step.node, arguments);
}

void Execution::copy(const Step& step, size_t size) {
  const TenonMemory from = places_[step.inputs[0]];
  const TenonMemory to = places_[step.outputs[0]];
  if (plan_.buffers[step.outputs[0]].memory == kDeviceMemory) {
    queue_is_busy_ = true;
    workspace_.queue().copy(TENON_COPY_TO_DEVICE, tenon_address(from), to, size);
  } else if (plan_.buffers[step.inputs[0]].memory == kDeviceMemory) {
    queue_is_busy_ = true;
    workspace_.queue().copy(TENON_COPY_TO_HOST, tenon_address(to), from, size);
  } else {
    wait();
    std::memcpy(tenon_address(to), tenon_address(from), size);
  }
}

void Execution::wait() {
  if (!queue_is_busy_) return;
  // The flags fall only after the wait, so that the destructor waits again if this throws early.
  int32_t fault = 0;
  if (may_fault_) {
    fault = workspace_.wait_for_fault();
  } else {
    workspace_.queue().wait();
  }
  queue_is_busy_ = may_fault_ = false;
  if (fault == 0) return;
  const bool known = fault > 0 && fault <= std::ssize(plan_.steps);
  invalid(known ? describe(*plan_.steps[fault - 1].node) : "a node", " on ", plan_.device->name(),
          ": an index is out of range, or an integer is divided by zero");
}

}  // namespace tenon
