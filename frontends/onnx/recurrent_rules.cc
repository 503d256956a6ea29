#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable recurrent_rules() { return {}; }

}  // namespace tenon::onnx
