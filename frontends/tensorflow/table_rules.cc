#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

RuleTable table_rules() { return {}; }

}  // namespace tenon::tensorflow
