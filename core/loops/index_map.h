// Which element of a value is wanted at each point of a nest of loops.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/graph/graph.h"

namespace tenon {

// offset + the sum of step * counter
struct Index {
  friend bool operator==(const Index&, const Index&) = default;

  static Index of_loop(int loop) { return {0, {{loop, 1}}}; }
  void add(const Index& other, const Dim& factor);

  Dim offset;
  std::map<int, Dim> steps;  // by loop
};

// By loop: the counters from `first` up to `second`. Loops that are not here are open.
using Window = std::map<int, std::pair<Dim, Dim>>;

struct IndexMap {
  friend bool operator==(const IndexMap&, const IndexMap&) = default;

  bool uses(int loop) const;
  // The position in a dense tensor of this shape.
  Index position(const Shape& shape) const;

  std::vector<Index> axes;
  // Outside it the value is not wanted, and the indices may be out of range.
  Window window;
  // The loops that it uses visit each element exactly once.
  bool is_exact = true;
};

// Gives one form to dimensions that are known to be equal.
using ShapeOf = std::function<Shape(Value)>;

// Whether `operand_maps` knows the node's op.
bool has_index_rule(const Node& node);

// The maps of the node's operands, where `result` is that of its result. None if they are not
// linear in the counters. A Reduce's reduced axes and a Gather's gathered axis are left at 0.
std::optional<std::vector<IndexMap>> operand_maps(const Node& node, const IndexMap& result,
                                                  const ShapeOf& shape_of);

// The map of the value behind a reshape. None if the reshape joins axes.
std::optional<IndexMap> through_reshape(const IndexMap& map, const Shape& view,
                                        const Shape& source);

}  // namespace tenon
