#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable detection_rules() { return {}; }

}  // namespace tenon::onnx
