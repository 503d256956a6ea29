// Runs the steps of a plan.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/kernels/string_store.h"
#include "core/runtime/binding.h"
#include "core/runtime/workspace.h"

namespace tenon {

class Execution;
class Profile;

// Called after each step has finished, with its time in milliseconds.
using StepObserver = std::function<void(const Plan&, const Step&, const BoundStep&, double)>;

// Comes after a run that has succeeded, while its steps can still be repeated.
class Sequel {
 public:
  virtual ~Sequel() = default;
  virtual void follow(Execution& execution, std::vector<Tensor>& outputs) = 0;
};

// What a run is given.
struct Request {
  std::span<const Tensor> inputs;   // those that are fed
  std::span<const Tensor> targets;  // for the outputs; empty, or empty where there is none
  const Signature& signature;
  const Settings& settings;
  StepObserver observer;
  // Whether outputs without a target stay on the device that computes them.
  bool keeps_outputs = false;
  // Unlike the observer, it sees the steps of subgraphs too.
  Profile* profile = nullptr;
  Sequel* sequel = nullptr;
};

// One run of a plan. Its destructor waits for whatever is still queued, so that a failed run
// leaves nothing that could write to freed memory.
class Execution {
 public:
  Execution(const Plan& plan, const Prologue& prologue, Workspace& workspace,
            const Request& request);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution();

  // Runs the next segment, and returns the sizes that it read, if it is not the last. After a call
  // those are the element type, the rank and the dimensions of each result.
  Ints run(std::shared_ptr<const BoundSegment> binding);
  // After the last segment.
  std::vector<Tensor> outputs();

  // For a sequel: whether the steps need nothing but other addresses to run again. Inputs and
  // outputs are then dense numbers in host memory, and their places may be changed.
  bool can_repeat() const;
  TenonMemory& input_place(size_t index) { return places_[index]; }
  TenonMemory& output_place(size_t index);
  void repeat();

 private:
  void locate_buffers(const BoundSegment& bound);
  void check_targets(const BoundSegment& last) const;
  void* locate_input(int buffer);
  void* locate_output(int buffer, size_t size, bool in_last_segment);
  void* locate_operand(int buffer, size_t size);
  void* locate_result(int buffer);
  Tensor result_as_output(size_t index);
  bool stays_grown(Value value) const;
  bool can_write_into(const Tensor& target) const;
  void run_steps(const BoundSegment& bound, int first, int end);
  void run_with_recordings(const BoundSegment& bound);
  void observe_steps(const BoundSegment& bound);
  void run_step(int index, const BoundStep& bound);
  void run_kernel(int index, const BoundStep& bound);
  void run_call(const Step& step, const BoundStep& bound);
  void append(const Step& step, const BoundStep& bound);
  void close_gaps(const Step& step, const BoundStep& bound);
  void copy(const Step& step, size_t size);
  void wait();

  const Plan& plan_;
  const Prologue& prologue_;
  Workspace& workspace_;
  const Request& request_;
  Loans& loans_;
  const Segment* segment_ = nullptr;                            // the current one
  std::vector<std::shared_ptr<const BoundSegment>>& segments_;  // queued work may still use them
  std::vector<TenonMemory>& places_;                            // by buffer
  std::vector<TenonMemory>& operands_;                          // of the current step
  std::vector<Tensor>& held_;
  std::vector<Tensor> copied_inputs_;
  std::vector<Tensor> outputs_;  // without their layouts, until the end
  StringStore strings_;
  std::array<void*, kNumMemories> arenas_{};
  bool queue_is_busy_ = false;
  bool may_fault_ = false;
};

}  // namespace tenon
