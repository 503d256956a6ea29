// Which symbols each kernel of a segment depends on. A decoder's next token changes only the length
// of its cache, so most steps can stay bound as they were.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/runtime/plan.h"

namespace tenon {

class StepSymbols {
 public:
  // One bit for each symbol. If there are too many, the last stands for several.
  using Set = uint64_t;

  StepSymbols(const Plan& plan, const Segment& segment);

  // Counted from the segment's first step. Only for a kernel.
  Set of_step(size_t step) const { return steps_[step]; }
  // Those whose values differ.
  Set changes(const SymbolValues& before, const SymbolValues& after) const;

 private:
  std::vector<std::string> names_;
  std::vector<Set> steps_;
};

}  // namespace tenon
