#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

RuleTable string_rules() { return {}; }

}  // namespace tenon::tensorflow
