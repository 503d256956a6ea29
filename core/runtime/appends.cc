#include "core/runtime/appends.h"

#include <algorithm>

namespace tenon {

void find_appends(Plan& plan) {
  plan.grows_caches = !plan.device->has_own_memory();
  const Values& inputs = plan.graph->inputs();
  const Values& outputs = plan.graph->outputs();
  for (int output = 0; plan.grows_caches && output < std::ssize(outputs); ++output) {
    const Value value = outputs[output];
    const Node& node = value.node();
    if (!value.is("Concat") || info(value.dtype()).bits < 8) continue;
    const auto past = std::ranges::find(inputs, node.inputs[0]);
    const auto axis = node.attr<int64_t>("axis");
    KernelChoice& choice = plan.assignments[node.first_value_id].choice;
    if (past == inputs.end() || past->dim(axis).is_constant() || choice.is_claim() ||
        std::ranges::count(plan.appends, &node, &Append::node) > 0)
      continue;
    choice.loop = nullptr;  // so that no region takes it
    const auto alike = std::ranges::find_if(plan.appends, [&](const Append& other) {
      return other.axis == axis &&
             std::ranges::equal(other.node->inputs, node.inputs, {}, &Value::type, &Value::type);
    });
    plan.appends.push_back({&node, axis, static_cast<int>(past - inputs.begin()), output,
                            static_cast<int>(alike - plan.appends.begin())});
  }
}

}  // namespace tenon
