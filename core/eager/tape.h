// A recording of calls to the public ops. It keeps the calls rather than the nodes that they made,
// so it can be replayed for any shapes without the user's code. An eager op is a tape of one call.
#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/graph/source.h"

namespace tenon {

// What a rule is given.
struct RuleCall {
  Graph& graph;
  const Values& in;
  const Ints& params;
  // For Graph::read_sizes: the same in each replay, and different for each call on the tape.
  std::string key;
};

// Adds one public op to a graph.
struct OpRule {
  const char* name = nullptr;
  // Null stands for the core's op of that name.
  Value (*build)(const RuleCall& call) = nullptr;
  // The result is the first operand under another shape. Any other operands are sizes.
  bool is_view = false;
};

struct Tape {
  // Each gives one value, which is known by the entry's position.
  struct Entry {
    enum Kind { kInput, kConstant, kCall };

    Kind kind;
    int input = 0;
    Tensor constant;
    OpRule rule;
    std::vector<int> operands;
    Ints params;
    std::string name;  // the user's, if any
  };

  // The tape is right only where this dimension has this size.
  struct Pin {
    auto operator<=>(const Pin&) const =
        default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 errs

    int value;
    int axis;
    int64_t size;
  };

  // These return the position of the new value. An input's dimensions are open unless `fixed`.
  int add_input(const std::string& name, const Tensor& example, bool fixed = false);
  int add(Entry entry);

  // Adds the next entry to the graph, and appends its value to `values`.
  void replay_next(Graph& graph, const Values& input_values, Values& values) const;
  // Gives the value of each entry.
  Values replay(Graph& graph, const Values& input_values) const;

  // Replays the tape for just these inputs, so that an error has numbers in it rather than symbols.
  // Throws that error; otherwise says whether the pins hold.
  bool fits(std::span<const Tensor> examples) const;

  std::vector<TensorSpec> inputs;
  std::vector<Entry> entries;
  std::vector<int> outputs;
  std::set<Pin> pins;
};

// An input with the very type and shape of `example`.
Value add_input_like(Graph& graph, const Tensor& example);

std::shared_ptr<const Source> tape_source(std::shared_ptr<const Tape> tape);

}  // namespace tenon
