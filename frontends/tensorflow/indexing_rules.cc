#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

RuleTable indexing_rules() { return {}; }

}  // namespace tenon::tensorflow
