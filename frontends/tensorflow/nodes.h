// The nodes of a graph or a function, by name.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "frontends/tensorflow/proto.h"

namespace tenon::tensorflow {

// An input of a node, as it is written.
struct Reference {
  explicit Reference(std::string_view text);

  std::string node;
  std::string output;  // only in a function
  int index = 0;
  bool is_control = false;
};

// A part of some nodes: what is needed for `results` and `targets`, given some tensors.
struct Cut {
  // From a node's name and the index of its result, to a position. Several may share one.
  std::map<std::pair<std::string, int>, int> arguments;
  size_t num_arguments = 0;
  Strings results;
  Strings targets;
};

class Nodes {
 public:
  // They must outlive it.
  explicit Nodes(const std::vector<NodeDef>& nodes);

  const std::vector<NodeDef>& all() const { return nodes_; }
  // Null if there is none.
  const NodeDef* find(const std::string& name) const;
  // NOT_FOUND if there is none.
  const NodeDef& at(const std::string& name) const;
  // The node behind an input.
  const NodeDef& input_of(const NodeDef& node, size_t index) const;

 private:
  const std::vector<NodeDef>& nodes_;
  std::unordered_map<std::string_view, const NodeDef*> by_name_;
};

}  // namespace tenon::tensorflow
