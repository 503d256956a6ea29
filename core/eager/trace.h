// Records a function's body onto a tape.
//
// Alongside, it builds a graph for the shapes of the call that caused the trace. So an error comes
// from the op that has it, with numbers in it, and the body can read any dimension.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/devices/device.h"
#include "core/eager/tape.h"
#include "core/eager/variable_state.h"
#include "tenon/config.h"

namespace tenon {

using Variables = std::vector<std::shared_ptr<VariableState>>;

// The tape's inputs are the arguments and then the values of `read`. Its outputs are the results
// and then the new values of `assigned`.
struct Recording {
  std::shared_ptr<const Tape> tape;
  Variables read;
  Variables assigned;
  // What the body's own scopes, or else the caller's device, make of all its ops.
  const Device* device;
  std::optional<bool> tf32;
  // The body set up state that it will find next time, so this recording is for one call alone.
  bool is_first_call;
  bool must_compile;  // a function inside it said so
};

// While it lives, it is this thread's trace.
class Trace {
 public:
  Trace();
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;
  ~Trace();

  // Null if this thread is not tracing.
  static Trace* current();

  // These give symbolic tensors. The arguments come before all else.
  Tensor add_argument(const Tensor& example);
  Tensor record(const OpRule& rule, std::span<const Tensor> operands, const Ints& params,
                const std::string& name);
  Tensor read(const std::shared_ptr<VariableState>& variable);

  void assign(const std::shared_ptr<VariableState>& variable, const Tensor& value);
  void note_creation(const std::shared_ptr<VariableState>& variable);

  void require_compilation() { must_compile_ = true; }

  Recording finish(std::span<const Tensor> results);

 private:
  struct Placement {
    const Device* device;
    std::optional<bool> tf32;
  };

  struct VariableUse {
    std::shared_ptr<VariableState> variable;
    Tensor value;
    bool is_assigned = false;
    bool is_new = false;
  };

  int position_of(const Tensor& tensor);
  Tensor symbolic_result();
  void place(const OpRule& rule);
  VariableUse& use_of(const std::shared_ptr<VariableState>& variable);

  std::shared_ptr<Tape> tape_ = std::make_shared<Tape>();
  Graph graph_;
  Values values_;                                      // in `graph_`, by position on the tape
  std::map<std::pair<uint64_t, Ints>, int> captures_;  // by storage and view
  std::vector<VariableUse> variables_;
  Variables read_;
  const Device& caller_device_;
  int caller_tf32_scopes_;
  std::optional<Placement> placement_;
  bool must_compile_ = false;
};

}  // namespace tenon
