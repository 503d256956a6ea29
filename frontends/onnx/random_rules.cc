#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable random_rules() { return {}; }

}  // namespace tenon::onnx
