// Runs a model as `tenon run` would, and shows what each kernel wrote.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "frontends/cli/compare/piece.h"

namespace tenon::cli {

// The step of a kernel or a call, just after it has run. Its nodes and values are those of the
// optimised graph.
struct WatchedStep {
  // Of its graph. A run may start again, on one that is specialised.
  bool is_first = false;
  bool is_call = false;
  int number = 0;  // from 1, as `explain` counts
  StepInfo info;
  SymbolValues symbols;
  Nodes nodes;
  Values outputs;
  std::vector<Tensor> results;  // copies of those; none where the elements are no numbers
  Values last_reads;            // the values that no later step reads
  // The nodes of this step and of the kernels up to `reach` before and after it.
  std::function<Nodes(int reach)> neighbourhood;
};

// Gives the outputs, or nothing if `watch` ends the run by returning false.
std::optional<NamedTensors> watch_run(std::shared_ptr<const Source> source,
                                      const ModelOptions& options, const NamedTensors& feeds,
                                      const std::function<bool(const WatchedStep&)>& watch);

}  // namespace tenon::cli
