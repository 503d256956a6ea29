#include "core/kernels/partition.h"

#include <unordered_map>
#include <unordered_set>

#include "core/error.h"
#include "core/graph/analysis.h"
#include "core/ops/op_def.h"

namespace tenon {

Partition::Partition(const std::vector<const Node*>& nodes, const Values& results) {
  const std::unordered_set inside(nodes.begin(), nodes.end());
  std::unordered_map<int, int32_t> numbers;  // by value id
  for (const Node* node : nodes) {
    for (const Value input : node->inputs) {
      const Value source = input ? viewed(input) : input;
      if (!source || inside.contains(&source.node()) || numbers.contains(source.id())) continue;
      numbers[source.id()] = num_values++;
      inputs.push_back(source);
      key += cat(source.is_constant() ? "constant " : "input ", to_string(source.type()), "\n");
    }
  }
  for (const Node* node : nodes) {
    Member& member = members.emplace_back(Member{node});
    key += cat(node->op->name, "/", node->op->revision);
    for (const Value input : node->inputs) {
      member.inputs.push_back(input ? numbers.at(viewed(input).id()) : -1);
      key += input ? cat(" %", member.inputs.back(), ":", to_string(input.type())) : " _";
    }
    for (const auto& [name, value] : node->attrs) key += cat(" ", name, "=", identity_key(value));
    for (const Value output : node->outputs()) {
      member.outputs.push_back(numbers[output.id()] = num_values++);
      key += cat(" -> ", to_string(output.type()));
    }
    key += "\n";
  }
  for (const Value result : results) outputs.push_back(numbers.at(result.id()));
  key += cat("return ", join(outputs));
}

}  // namespace tenon
