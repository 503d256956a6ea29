#include "core/runtime/executor.h"

#include <chrono>
#include <cstring>
#include <utility>

#include "core/elements.h"
#include "core/error.h"

namespace tenon {

Execution::Execution(const Plan& plan, const Prologue& prologue, Workspace& workspace,
                     std::span<const Tensor> inputs)
    : plan_(plan),
      prologue_(prologue),
      workspace_(workspace),
      inputs_(inputs),
      outputs_(plan.graph->outputs().size()),
      places_(plan.buffers.size()) {}

Execution::~Execution() {
  // The failure that ended the run is the one to report.
  catching([&] { wait(); }).IgnoreError();
}

Ints Execution::run(std::shared_ptr<const BoundSegment> binding, const StepObserver& observer) {
  const Segment& segment = plan_.segments[segments_.size()];
  const BoundSegment& bound = *binding;
  locate_buffers(segment, bound);
  segments_.push_back(std::move(binding));

  for (int index = segment.first_step; index < segment.end_step; ++index) {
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
  std::vector<Tensor> tensors;
  tensors.reserve(outputs_.size());
  for (size_t i = 0; i < outputs_.size(); ++i) {
    tensors.push_back(
        unwrap(Tensor::borrow(plan_.graph->outputs()[i].dtype(), segments_.back()->output_shapes[i],
                              outputs_[i].get(), outputs_[i])));
  }
  return tensors;
}

void Execution::locate_buffers(const Segment& segment, const BoundSegment& bound) {
  for (const Memory memory : {kHostMemory, kDeviceMemory}) {
    arenas_[memory] = workspace_.arena(segments_.size(), memory, bound.arena_sizes[memory]);
  }
  for (int index = segment.first_buffer; index < segment.end_buffer; ++index) {
    const Buffer& buffer = plan_.buffers[index];
    const BoundBuffer& slot = bound.buffers[index - segment.first_buffer];
    switch (buffer.kind) {
      case Buffer::kInput:
        if (buffer.last_step < 0) break;
        places_[index] = {dense_inputs_.emplace_back(unwrap(inputs_[buffer.index].dense())).data()};
        break;
      case Buffer::kConstant:
        places_[index] = {prologue_.blocks[index].get()};
        break;
      case Buffer::kOutput:
        outputs_[buffer.index] = allocate_host(slot.size);
        places_[index] = {outputs_[buffer.index].get()};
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
