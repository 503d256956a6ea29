#include "core/runtime/executor.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>

#include "core/elements.h"
#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/growth.h"
#include "core/runtime/call.h"
#include "core/runtime/profile.h"
#include "core/tensor_parts.h"

namespace tenon {
namespace {

// In a large model, each of these would otherwise be a wait for main memory.
void prefetch(const Step& step, const BoundStep& bound) {
  __builtin_prefetch(step.inputs.data());
  __builtin_prefetch(step.outputs.data());
  const auto* const kernel = reinterpret_cast<const std::byte*>(bound.kernel.get());
  for (size_t offset = 0; kernel != nullptr && offset < sizeof(BoundKernel);
       offset += kHostAlignment)
    __builtin_prefetch(kernel + offset);
}

}  // namespace

Execution::Execution(const Plan& plan, const Prologue& prologue, Workspace& workspace,
                     const Request& request)
    : plan_(plan),
      prologue_(prologue),
      workspace_(workspace),
      request_(request),
      loans_(workspace.lists().loans),
      segments_(workspace.lists().segments),
      places_(workspace.lists().places),
      operands_(workspace.lists().operands),
      held_(workspace.lists().held),
      outputs_(plan.graph->outputs().size()) {
  places_.assign(plan.buffers.size(), {});
  loans_.decide(plan, request);
  if (!plan.has_calls) return;
  held_.resize(plan.graph->num_values());
  for (size_t i = 0; i < request.inputs.size(); ++i)
    held_[plan.graph->inputs()[i].id()] = request.inputs[i];
}

Execution::~Execution() {
  // The failure that ended the run is the one to report.
  if (queue_is_busy_) catching([&] { wait(); }).IgnoreError();
  segments_.clear();
  loans_.clear();
  held_.clear();
}

Ints Execution::run(std::shared_ptr<const BoundSegment> binding) {
  const Segment& segment = plan_.segments[segments_.size()];
  const BoundSegment& bound = *binding;
  segment_ = &segment;
  if (&segment == &plan_.segments.back()) check_targets(bound);
  locate_buffers(bound);
  segments_.push_back(std::move(binding));

  if (request_.observer || request_.profile != nullptr) {
    observe_steps(bound);
  } else if (bound.spans.empty()) {
    run_steps(bound, segment.first_step, segment.end_step);
  } else {
    run_with_recordings(bound);
  }
  wait();

  Ints sizes;
  if (&segment != &plan_.segments.back()) {
    const Step& read = plan_.steps[segment.end_step - 1];
    if (read.kind == Step::kCall) {
      for (const Value output : read.node->outputs()) {
        const Tensor& result = held_[output.id()];
        sizes.insert(sizes.end(), {static_cast<int64_t>(result.dtype()), result.rank()});
        sizes.insert(sizes.end(), result.shape().begin(), result.shape().end());
      }
      return sizes;
    }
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
    if (!output) output = result_as_output(i);
    if (!is_grown(output)) TensorParts::set_layout(output, segments_.back()->output_layouts[i]);
    // Its strings or objects are still those of the inputs, the constants and this run.
    if (info(output.dtype()).bits == 0) output = unwrap(output.copy());
    if (i >= request_.targets.size() || !request_.targets[i]) continue;
    if (&storage_of(output) != &storage_of(request_.targets[i]))
      transfer(output, request_.targets[i]);
    output = request_.targets[i];
  }
  return std::move(outputs_);
}

bool Execution::can_repeat() const {
  const auto is_plain = [](const Buffer& buffer) {
    return info(buffer.value.dtype()).bits >= (buffer.kind == Buffer::kOutput ? 8 : 1);
  };
  return plan_.segments.size() == 1 && plan_.appends.empty() && !plan_.device->has_own_memory() &&
         request_.profile == nullptr && std::ranges::all_of(plan_.buffers, is_plain);
}

TenonMemory& Execution::output_place(size_t index) {
  const auto is_wanted = [&](const Buffer& buffer) {
    return buffer.kind == Buffer::kOutput && std::cmp_equal(buffer.index, index);
  };
  return places_[std::ranges::find_if(plan_.buffers, is_wanted) - plan_.buffers.begin()];
}

void Execution::repeat() {
  run_steps(*segments_.back(), segment_->first_step, segment_->end_step);
  wait();
}

// A cache keeps its room on its way into a subgraph and out of it.
bool Execution::stays_grown(Value value) const {
  return plan_.grows_caches && viewed(value) == value && is_grown(held_[value.id()]);
}

// It is copied if an input, a constant, a sequence or another output has the same memory.
Tensor Execution::result_as_output(size_t index) {
  const Value value = plan_.graph->outputs()[index];
  const Tensor& result = held_[viewed(value).id()];
  if (stays_grown(value)) return result;
  const bool is_own = TensorParts::storage(result).use_count() == 1 &&
                      !storage_of(result).is_borrowed && !is_grown(result);
  if (is_own && (request_.keeps_outputs || !device_memory(result))) return result;
  return copy_to(result, request_.keeps_outputs ? device_memory(result).device : nullptr);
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

bool Execution::can_write_into(const Tensor& target) const {
  const auto overlaps = [&](const Tensor& input) { return may_overlap(input, target); };
  return target && target.is_dense() && std::ranges::none_of(request_.inputs, overlaps);
}

void* Execution::locate_input(int buffer) {
  const Port* const port = loans_.port_of(plan_, buffer);
  if (plan_.buffers[buffer].last_step < 0 || (port != nullptr && port->is_only_use)) return nullptr;
  const Tensor& input = request_.inputs[plan_.buffers[buffer].index];
  const bool as_it_is = input.is_dense() && !device_memory(input);
  return (as_it_is ? input : copied_inputs_.emplace_back(copy_to(input, nullptr))).data();
}

// Steps write straight into the caller's tensor, once it is known to fit and if no step reads it.
// `buffer` is the output's own, or the other end of its port.
void* Execution::locate_output(int buffer, size_t size, bool in_last_segment) {
  const Port* const port = loans_.port_of(plan_, buffer);
  const bool is_on_device = port != nullptr;
  if (is_on_device && buffer == port->host_buffer) return nullptr;
  const int index = plan_.buffers[is_on_device ? port->host_buffer : buffer].index;
  Tensor& output = outputs_[index];
  if (in_last_segment && index < std::ssize(request_.targets)) {
    const Tensor& target = request_.targets[index];
    if (can_write_into(target) && (is_on_device || !device_memory(target))) {
      output = target;
      return is_on_device ? loans_.memory(plan_, buffer).block.get() : target.data();
    }
  }
  if (!is_on_device || size == 0) {
    output = TensorParts::join(nullptr, allocate_storage(size));
    return is_on_device ? nullptr : output.data();
  }
  const Block block = plan_.device->allocate(size);
  output = TensorParts::join(nullptr, storage_in({plan_.device, block}, size));
  return block.get();
}

void* Execution::locate_operand(int buffer, size_t size) {
  Tensor& tensor = held_[plan_.buffers[buffer].value.id()];
  if (plan_.buffers[buffer].memory == kHostMemory || size == 0) {
    tensor = TensorParts::join(nullptr, allocate_storage(size));
    return plan_.buffers[buffer].memory == kHostMemory ? tensor.data() : nullptr;
  }
  const Block block = plan_.device->allocate(size);
  tensor = TensorParts::join(nullptr, storage_in({plan_.device, block}, size));
  return block.get();
}

void* Execution::locate_result(int buffer) {
  const Tensor& result = held_[plan_.buffers[buffer].value.id()];
  const Device* const wanted =
      plan_.buffers[buffer].memory == kDeviceMemory ? plan_.device : nullptr;
  const DeviceMemory memory = device_memory(result);
  if (memory.is_shared) memory.device->wait_for_all();
  const Tensor& there = memory.device == wanted && result.is_dense()
                            ? result
                            : copied_inputs_.emplace_back(copy_to(result, wanted));
  return wanted != nullptr ? device_memory(there).block.get() : there.data();
}

void Execution::locate_buffers(const BoundSegment& bound) {
  for (const Memory memory : {kHostMemory, kDeviceMemory}) {
    arenas_[memory] = workspace_.arena(segments_.size(), memory, bound.arena_sizes[memory]);
  }
  const bool is_last = segment_ == &plan_.segments.back();
  for (int index = segment_->first_buffer; index < segment_->end_buffer; ++index) {
    const Buffer& buffer = plan_.buffers[index];
    const BoundBuffer& slot = bound.buffers[index - segment_->first_buffer];
    Buffer::Kind kind = buffer.kind;
    if (loans_.replaces(plan_, index))
      kind = plan_.buffers[loans_.port_of(plan_, index)->host_buffer].kind;
    switch (kind) {
      case Buffer::kInput:
        places_[index] = {buffer.memory == kHostMemory ? locate_input(index)
                                                       : loans_.memory(plan_, index).block.get()};
        break;
      case Buffer::kConstant:
        places_[index] = {prologue_.blocks[index].get()};
        break;
      case Buffer::kOutput:
        places_[index] = {locate_output(index, slot.size, is_last)};
        break;
      case Buffer::kArena:
        places_[index] = {arenas_[buffer.memory], slot.offset};
        break;
      case Buffer::kOperand:
        places_[index] = {locate_operand(index, slot.size)};
        break;
      case Buffer::kResult:
        places_[index] = {locate_result(index)};
        break;
      case Buffer::kGrown:  // its step finds it
        break;
    }
  }
}

void Execution::run_steps(const BoundSegment& bound, int first, int end) {
  for (int index = first; index < end; ++index) {
    if (index > 0) stop_if_cancelled();
    if (index + 1 < end)
      prefetch(plan_.steps[index + 1], bound.steps[index + 1 - segment_->first_step]);
    run_step(index, bound.steps[index - segment_->first_step]);
  }
}

void Execution::run_with_recordings(const BoundSegment& bound) {
  Recordings::Set& set = bound.recordings.in(workspace_.device_arenas());
  int next = segment_->first_step;
  for (size_t i = 0; set.has_run && i < bound.spans.size(); ++i) {
    const Span& span = bound.spans[i];
    run_steps(bound, next, span.first_step);
    next = span.first_step;
    if (i == set.spans.size()) {
      // Asking about cancellation can run the application's code, which must not meet a recording.
      set.spans.push_back(workspace_.queue().record([&] {
        for (int index = span.first_step; index < span.end_step; ++index)
          run_step(index, bound.steps[index - segment_->first_step]);
      }));
    }
    if (set.spans[i].use_count() == 0) continue;
    stop_if_cancelled();
    queue_is_busy_ = true;
    may_fault_ |= span.may_fault;
    workspace_.queue().replay(set.spans[i]);
    next = span.end_step;
  }
  run_steps(bound, next, segment_->end_step);
  set.has_run = true;
}

void Execution::observe_steps(const BoundSegment& bound) {
  for (int index = segment_->first_step; index < segment_->end_step; ++index) {
    if (loans_.skips(plan_, index)) continue;
    const Step& step = plan_.steps[index];
    const BoundStep& bound_step = bound.steps[index - segment_->first_step];
    if (request_.profile != nullptr)
      request_.profile->begin_step(plan_, step, bound_step, bound.symbols);
    const auto start = std::chrono::steady_clock::now();
    run_steps(bound, index, index + 1);
    wait();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (request_.profile != nullptr) request_.profile->end_step(time.count());
    if (request_.observer) request_.observer(plan_, step, bound_step, time.count());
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
    bound.layouts.empty() ? copy(step, bound.copy_size) : close_gaps(step, bound);
  } else if (step.kind == Step::kAppend) {
    append(step, bound);
  } else if (step.kind == Step::kCall) {
    run_call(step, bound);
  }
}

void Execution::run_kernel(int index, const BoundStep& bound) {
  const Step& step = plan_.steps[index];
  operands_.clear();
  for (const int buffer : step.inputs)
    operands_.push_back(buffer == kNoBuffer ? TenonMemory{} : places_[buffer]);
  for (const int buffer : step.outputs) operands_.push_back(places_[buffer]);
  KernelArguments arguments{.inputs = operands_.data(),
                            .outputs = operands_.data() + step.inputs.size(),
                            .scratch = {arenas_[bound.memory], bound.scratch.offset},
                            .strings = &strings_};
  if (bound.is_on_device) {
    queue_is_busy_ = true;
    arguments.queue = workspace_.queue().handle();
    if (bound.reports_faults) {
      arguments.fault_word = workspace_.fault_word();
      arguments.fault_id = index + 1;
      may_fault_ |= bound.may_fault;
    }
  } else {
    // Queued work may yet write what this step reads, or read what it overwrites.
    wait();
  }
  bound.kernel->run(*step.node, arguments);
}

void Execution::run_call(const Step& step, const BoundStep& bound) {
  wait();
  const Node& node = *step.node;
  std::vector<Tensor> operands;
  operands.reserve(node.inputs.size());
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (step.call->takes_gaps() && stays_grown(node.inputs[i])) {
      operands.push_back(held_[node.inputs[i].id()]);
      continue;
    }
    std::shared_ptr<TensorStorage> storage;
    if (step.inputs[i] == kNoBuffer) {
      Tensor& held = held_[viewed(node.inputs[i]).id()];
      if (!held.is_dense()) held = unwrap(held.dense());
      storage = TensorParts::storage(held);
    } else {
      storage = std::make_shared<TensorStorage>();
      storage->owner = prologue_.blocks[step.inputs[i]];
      storage->data = storage->owner.get();
      storage->is_borrowed = true;
    }
    // The call may keep it, in a sequence say, after this run's strings are gone.
    const bool only_points = node.inputs[i].dtype() == DType::string && !storage->owner;
    Tensor operand = TensorParts::join(bound.layouts[i], std::move(storage));
    operands.push_back(only_points ? unwrap(operand.copy()) : std::move(operand));
  }
  const CallContext context{request_.settings, segments_.back()->symbols, request_.profile};
  std::vector<Tensor> results = with_context(
      [&] { return describe(node); }, [&] { return step.call->run(std::move(operands), context); });
  std::ranges::move(results, held_.begin() + node.first_value_id);
}

void Execution::append(const Step& step, const BoundStep& bound) {
  wait();
  const Append& append = plan_.appends[plan_.buffers[step.outputs[0]].index];
  Tensor& grown = outputs_[append.output];
  grown = grow(request_.inputs[append.input], bound.layouts[0], append.axis);
  for (size_t i = 1; i < step.inputs.size(); ++i) {
    write_rows(grown, append.axis, bound.ends[i - 1], bound.ends[i] - bound.ends[i - 1],
               tenon_address(places_[step.inputs[i]]));
  }
  places_[step.outputs[0]] = {grown.data()};
}

void Execution::close_gaps(const Step& step, const BoundStep& bound) {
  wait();
  auto storage = std::make_shared<TensorStorage>();
  storage->data = tenon_address(places_[step.outputs[0]]);
  copy_elements(outputs_[plan_.appends[plan_.buffers[step.inputs[0]].index].output],
                TensorParts::join(bound.layouts[0], std::move(storage)));
}

void Execution::copy(const Step& step, size_t size) {
  const TenonMemory from = places_[step.inputs[0]];
  const TenonMemory to = places_[step.outputs[0]];
  const bool from_device = plan_.buffers[step.inputs[0]].memory == kDeviceMemory;
  const bool to_device = plan_.buffers[step.outputs[0]].memory == kDeviceMemory;
  if (!from_device && !to_device) {
    wait();
    std::memcpy(tenon_address(to), tenon_address(from), size);
    return;
  }
  queue_is_busy_ = true;
  if (from_device && to_device) {
    workspace_.queue().copy_within(to, from, size);
  } else if (to_device) {
    workspace_.queue().copy(TENON_COPY_TO_DEVICE, tenon_address(from), to, size);
  } else {
    workspace_.queue().copy(TENON_COPY_TO_HOST, tenon_address(to), from, size);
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
