#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

RuleTable ragged_rules() { return {}; }

}  // namespace tenon::tensorflow
