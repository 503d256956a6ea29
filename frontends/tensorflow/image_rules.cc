#include "frontends/tensorflow/rules.h"

namespace tenon::tensorflow {

RuleTable image_rules() { return {}; }

}  // namespace tenon::tensorflow
