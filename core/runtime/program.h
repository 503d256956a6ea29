// One trace of a model, compiled for a device: its plan, its prologue and its bindings.
#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "core/runtime/executor.h"
#include "core/runtime/lru_cache.h"

namespace tenon {

class Runner;

using Outcome = std::variant<std::vector<Tensor>, Miss>;

// What holds for a program with one set of guaranteed inputs.
struct Instance {
  Prologue prologue;
  LruCache<Ints, const BoundSegment> bindings;
};

// What the programs of one model share.
struct SharedCaches {
  // Keeps the instance that was used last, without its bindings.
  void release_memory();

  ConstantCache constants;
  // Of the programs with guaranteed inputs, so that a caller may alternate between sets of weights.
  LruCache<Ints, Instance> instances{size_t{512} << 20};
};

// Any number of threads may run a program at once.
class Program {
 public:
  // Runs the prologue too, unless that waits for guaranteed inputs. `caches` must outlive it, and
  // so must `owner`, which only a graph with subgraphs needs.
  Program(const Graph& graph, const Placer& placer, bool optimize, SharedCaches& caches,
          const Settings& settings, Debugger debugger = {}, Runner* owner = nullptr);

  const Plan& plan() const { return plan_; }
  // An estimate, without the constants, which programs share.
  size_t byte_size() const;

  // The inputs must have the types and ranks of the graph's, and their constant dimensions.
  Outcome run(const Request& request, Workspace& workspace) const;

  void forget_bindings() const;

 private:
  std::shared_ptr<Instance> instance_for(std::span<const Tensor> inputs,
                                         const Settings& settings) const;

  Plan plan_;
  std::vector<int> guaranteed_;
  SharedCaches& caches_;
  int64_t id_;
  std::shared_ptr<Instance> only_instance_;  // if there are no guaranteed inputs
};

// Computes a constant value on the placer's host devices. Gives no tensor if the value rests on a
// guaranteed input.
Tensor evaluate_constant(Value value, const Placer& placer);

}  // namespace tenon
