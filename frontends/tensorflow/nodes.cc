#include "frontends/tensorflow/nodes.h"

#include "absl/strings/numbers.h"
#include "core/error.h"
#include "core/nearest.h"

namespace tenon::tensorflow {

Reference::Reference(std::string_view text) : is_control(text.starts_with('^')) {
  const std::string_view rest = text.substr(is_control ? 1 : 0);
  const size_t first = rest.find(':');
  node = rest.substr(0, first);
  if (first == std::string_view::npos) return;
  const size_t last = rest.rfind(':');
  if (last != first) output = rest.substr(first + 1, last - first - 1);
  if (!absl::SimpleAtoi(std::string(rest.substr(last + 1)), &index) || index < 0)
    invalid("'", text, "' is not the name of a tensor");
}

Nodes::Nodes(const std::vector<NodeDef>& nodes) : nodes_(nodes) {
  for (const NodeDef& node : nodes) {
    if (!by_name_.emplace(node.name, &node).second)
      invalid("two nodes have the name '", node.name, "'");
  }
}

const NodeDef* Nodes::find(const std::string& name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : nullptr;
}

const NodeDef& Nodes::at(const std::string& name) const {
  const NodeDef* node = find(name);
  if (node == nullptr) {
    fail(StatusCode::kNotFound, "the graph has no node '", name, "'",
         did_you_mean(name, nodes_, &NodeDef::name));
  }
  return *node;
}

const NodeDef& Nodes::input_of(const NodeDef& node, size_t index) const {
  if (index >= node.inputs.size()) invalid(describe(node), ": input ", index, " is missing");
  const NodeDef* found = find(Reference(node.inputs[index]).node);
  if (found == nullptr)
    invalid(describe(node), ": nothing defines its input '", node.inputs[index], "'");
  return *found;
}

}  // namespace tenon::tensorflow
