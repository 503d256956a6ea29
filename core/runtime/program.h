// One trace of a model, compiled for a device: its plan, its prologue and its bindings.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <variant>
#include <vector>

#include "core/runtime/executor.h"
#include "core/runtime/lru_cache.h"

namespace tenon {

using Outcome = std::variant<std::vector<Tensor>, Miss>;

// Any number of threads may run a program at once.
class Program {
 public:
  // Runs the prologue too, unless that waits for guaranteed inputs. `cache` must outlive it.
  Program(const Graph& graph, const Placer& placer, bool optimize, ConstantCache& cache,
          const Settings& settings);

  const Plan& plan() const { return plan_; }
  // An estimate, without the constants, which programs share.
  size_t byte_size() const;

  // The inputs must have the types and ranks of the graph's, and their constant dimensions.
  Outcome run(const Request& request, Workspace& workspace) const;

  void forget_bindings() const;

 private:
  // What holds for one set of guaranteed inputs.
  struct Instance {
    Ints identity;
    Prologue prologue;
    LruCache<Ints, const BoundSegment> bindings;
  };

  std::shared_ptr<Instance> instance_for(std::span<const Tensor> inputs,
                                         const Settings& settings) const;

  Plan plan_;
  std::vector<int> guaranteed_;
  ConstantCache& cache_;
  mutable std::mutex mutex_;
  mutable std::shared_ptr<Instance> latest_;
};

// Computes a constant value on the placer's host devices. Gives no tensor if the value rests on a
// guaranteed input.
Tensor evaluate_constant(Value value, const Placer& placer);

}  // namespace tenon
