// The steps that one run takes, with their times.
#pragma once

#include <map>
#include <vector>

#include "core/runtime/binding.h"
#include "core/runtime/step_info.h"
#include "tenon/model.h"

namespace tenon {

// A step that is taken again, as in a loop, stays one entry. Each is logged if the settings say so.
class Profile {
 public:
  explicit Profile(const Settings& settings) : settings_(settings) {}

  // The steps between these two are those of the step's subgraphs.
  void begin_step(const Plan& plan, const Step& step, const BoundStep& bound,
                  const SymbolValues& symbols);
  void end_step(double milliseconds);
  // Says which of them follows.
  void enter_subgraph(const char* name) { entries_[current_].subgraph = name; }

  void append_to(std::vector<StepInfo>& steps) const;

 private:
  struct Entry {
    StepInfo info;
    size_t outer = 0;
    std::vector<size_t> inner;
    const char* subgraph = "";
  };

  void list_inner(size_t entry, std::vector<size_t>& order) const;

  const Settings& settings_;
  std::vector<Entry> entries_{1};  // the first stands for the run
  std::map<const Step*, size_t> positions_;
  StepEdges edges_;  // between entries
  size_t current_ = 0;
};

}  // namespace tenon
