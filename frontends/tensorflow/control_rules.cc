#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

RuleTable control_rules() { return {}; }

}  // namespace tenon::tensorflow
