#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

const RuleTable& all_rules() {
  static const auto* const rules = [] {
    auto* table = new RuleTable;
    for (const auto family :
         {array_rules, control_rules, detection_rules, graph_rules, image_rules, indexing_rules,
          linear_algebra_rules, list_rules, math_rules, nn_rules, ragged_rules, random_rules,
          reduction_rules, signal_rules, string_rules, table_rules, variable_rules}) {
      table->merge(family());
    }
    return table;
  }();
  return *rules;
}

}  // namespace tenon::tensorflow
