// The one way in for the public ops.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "core/eager/tape.h"
#include "core/runtime/runner.h"

namespace tenon {

// Records the call if an operand is symbolic, and otherwise runs it on this thread's device.
Tensor dispatch(const OpRule& rule, std::span<const Tensor> operands, const Ints& params = {},
                const std::string& name = "");

// A tape that is ready to run. All those for one device share their arenas and queues.
class TapeRunner {
 public:
  TapeRunner(std::shared_ptr<const Tape> tape, const Device& device, const ModelOptions& options,
             std::span<const Tensor> examples);

  const Tape& tape() const { return *tape_; }
  size_t byte_size() const { return runner_->byte_size(); }
  std::vector<Tensor> run(std::span<const Tensor> inputs,
                          std::vector<StepInfo>* steps = nullptr) const;

 private:
  std::shared_ptr<const Tape> tape_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace tenon
