// Finds where a model's results on one device first part from those on another.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "frontends/cli/compare/difference.h"
#include "frontends/cli/compare/piece.h"

namespace tenon::cli {

struct Contest {
  ModelOptions tested;
  ModelOptions trusted;
  std::optional<double> tolerance;  // instead of that of each step's precision
};

struct Check {
  bool passes() const { return difference.error <= tolerance; }

  Difference difference;
  double tolerance = 0;
};

struct OutputCheck : Check {
  std::string name;
};

struct StepCheck : Check {
  int number = 0;
  StepInfo info;
};

enum class Cause {
  kNone,
  kOwn,        // a step is wrong on the operands that it was given
  kInherited,  // no step is, but their errors grow until an output is out of tolerance
  kOrder,      // the outputs are right only when each step is waited for
  kRewrite,    // the steps are right, and yet they do not compute what the model does
};

struct Reproducer {
  Piece piece;
  std::vector<std::string> ops;
  Sources sources;
  bool needs_neighbours = false;  // the step's own nodes do not show the fault
  bool fails = false;             // it was seen to; otherwise it is just the step
};

// The first step that is out of tolerance.
struct Finding {
  StepInfo step;
  Difference own;
  Difference inherited;  // what the errors in its operands do to its result, on the trusted device
  double tolerance = 0;
  // It was found, and is reproduced, without the optimiser, which had merged it with other nodes.
  bool is_unoptimised = false;
  // Without the optimiser, the nodes that it stands for are within tolerance.
  bool only_when_optimised = false;
  std::optional<Reproducer> reproducer;  // for its own fault
};

struct Comparison {
  Cause cause = Cause::kNone;
  std::vector<StepCheck> steps;      // their own errors, up to the first that is too large
  std::vector<OutputCheck> outputs;  // unless a step is at fault
  std::optional<Finding> finding;    // for kOwn and kInherited
};

// `model` is `source`, loaded with the tested options. The work is that of a few runs on each
// device.
Comparison compare(const Model& model, const std::shared_ptr<const Source>& source,
                   const NamedTensors& feeds, Contest contest);

}  // namespace tenon::cli
