#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

RuleTable reduction_rules() { return {}; }

}  // namespace tenon::tensorflow
