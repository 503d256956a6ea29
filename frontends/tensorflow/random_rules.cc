#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

RuleTable random_rules() { return {}; }

}  // namespace tenon::tensorflow
