#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

RuleTable linear_algebra_rules() { return {}; }

}  // namespace tenon::tensorflow
