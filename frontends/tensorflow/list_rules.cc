#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

RuleTable list_rules() { return {}; }

}  // namespace tenon::tensorflow
