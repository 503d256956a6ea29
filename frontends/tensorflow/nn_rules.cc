#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

RuleTable nn_rules() { return {}; }

}  // namespace tenon::tensorflow
