// Makes routines of the parts of a graph. It reads no more of the graph than they reach, and takes
// ops that have no rule.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "frontends/tensorflow/nodes.h"
#include "frontends/tensorflow/routine.h"

namespace tenon::tensorflow {

class Linker {
 public:
  explicit Linker(std::shared_ptr<const GraphDef> graph)
      : graph_(std::move(graph)), nodes_(graph_->nodes) {}

  const GraphDef& graph() const { return *graph_; }
  const Nodes& nodes() const { return nodes_; }

  // A PlaceholderWithDefault that `may_be_unfed` stays as a step, with the argument as its second
  // input.
  RoutinePtr link(const Cut& cut) { return link(nodes_, cut); }
  bool may_be_unfed(const NodeDef& node) const;

 private:
  class Part;

  std::shared_ptr<Routine> link(const Nodes& nodes, const Cut& cut);
  RoutinePtr function(const std::string& name);

  std::shared_ptr<const GraphDef> graph_;
  Nodes nodes_;
  std::map<std::string, RoutinePtr> functions_;  // null for one that is being linked
  int depth_ = 0;
  int64_t num_steps_ = 0;  // since the outermost link began
};

}  // namespace tenon::tensorflow
