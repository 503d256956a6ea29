#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

RuleTable variable_rules() { return {}; }

}  // namespace tenon::tensorflow
