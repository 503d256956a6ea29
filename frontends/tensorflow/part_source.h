// A part of a graph, with its variables, as a source.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "core/runtime/stateful_source.h"
#include "frontends/tensorflow/part.h"
#include "frontends/tensorflow/scope.h"

namespace tenon::tensorflow {

class PartSource final : public StatefulSource {
 public:
  // Variables that the part does not assign are constants, but for those in `unsteady`. If it
  // `runs_once`, the others start as constants too.
  PartSource(Part part, const std::shared_ptr<Resources>& resources,
             const std::set<const Variable*>& unsteady, bool runs_once);

  const Signature& signature() const override { return part_.signature; }
  const Signature& state() const override { return state_; }
  Values trace(Graph& graph, const Values& inputs) const override;
  void update(const Update& run) const override;

  // `options`, with what they leave open set as the graph asks: its device, and compilation.
  ModelOptions completed(ModelOptions options) const;

  // See `turn_variables_into_weights`.
  void make_weights() const;

  // Whether its constants are still the values of their variables. Those that were initialised and
  // have changed join `unsteady`.
  bool is_current(std::set<const Variable*>& unsteady) const;

 private:
  Part part_;
  ContextPtr context_;
  size_t num_assigned_ = 0;  // the first of the changing variables
  Signature state_;
  std::vector<Tensor> first_values_;  // if it runs once
};

}  // namespace tenon::tensorflow
