// The part of a graph that a query reaches, and what can be said of it without its weights.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "frontends/tensorflow/link.h"
#include "frontends/tensorflow/session.h"

namespace tenon::tensorflow {

struct Part {
  // `assets` are fed too, with their paths, unless the query feeds them.
  Part(Linker& linker, const Query& query, const std::map<std::string, std::string>& assets = {});

  // Throws, listing them all, if it has ops without a rule.
  void check_supported() const;

  RoutinePtr routine;
  Signature signature;
  // For each argument of the routine, its value if it is not fed. The inputs come first.
  std::vector<Tensor> defaults;
  // These point into the routine.
  std::vector<const NodeDef*> leaves;  // the nodes without inputs: constants and handles
  std::set<std::string> assigned;      // the names of variables
  // The devices that its nodes name. CPU counts only if all that compute name it.
  std::set<std::string> devices;
};

// The Placeholders that the fetches need, but for any that `feeds` has or cuts off.
std::vector<TensorInfo> open_feeds(Linker& linker, const Query& query);

// The nodes with a result that no other reads.
std::vector<TensorInfo> default_fetches(const GraphDef& graph);

}  // namespace tenon::tensorflow
