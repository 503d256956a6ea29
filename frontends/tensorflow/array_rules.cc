#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

RuleTable array_rules() { return {}; }

}  // namespace tenon::tensorflow
