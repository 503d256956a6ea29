#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

RuleTable math_rules() { return {}; }

}  // namespace tenon::tensorflow
