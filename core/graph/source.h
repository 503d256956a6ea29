// What a front end hands to the core: a program that can be traced into a graph, as often as it
// has to be specialised.
#pragma once

#include <memory>

#include "core/graph/graph.h"
#include "tenon/signature.h"

namespace tenon {

class Source {
 public:
  virtual ~Source() = default;

  virtual const Signature& signature() const = 0;

  // Throws, listing them all, if the program has parts that can never be traced.
  virtual void check_supported() const {}

  // Adds the program to `graph` and returns its outputs. `inputs` follow the signature; one that
  // has a default may be absent. May be called from several threads at once.
  virtual Values trace(Graph& graph, const Values& inputs) const = 0;
};

// A source that replays a graph. Its outputs are named "output_0", "output_1" and so on.
std::shared_ptr<const Source> graph_source(std::unique_ptr<const Graph> graph);

std::vector<Extent> to_extents(const Shape& shape);

}  // namespace tenon
