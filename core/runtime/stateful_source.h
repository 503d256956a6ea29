// A source with variables, whose values last from one run to the next.
#pragma once

#include <functional>
#include <vector>

#include "core/graph/source.h"

namespace tenon {

// Its `trace` takes the values that it reads after its inputs, and gives those that it assigns
// after its outputs. So a run that fails, or that starts again, has changed nothing.
class StatefulSource : public Source {
 public:
  // From the values that are read to those that are assigned.
  using Update = std::function<std::vector<Tensor>(std::vector<Tensor>)>;

  // Those further inputs and outputs. There may be none.
  virtual const Signature& state() const = 0;

  // Runs that assign take turns, and their assignments take effect together.
  virtual void update(const Update& run) const = 0;
};

// Null unless it has some state.
inline const StatefulSource* with_state(const Source& source) {
  const auto* stateful = dynamic_cast<const StatefulSource*>(&source);
  if (stateful == nullptr) return nullptr;
  const Signature& state = stateful->state();
  return state.inputs.empty() && state.outputs.empty() ? nullptr : stateful;
}

}  // namespace tenon
