#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable control_rules() { return {}; }

}  // namespace tenon::onnx
