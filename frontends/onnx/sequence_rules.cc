#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable sequence_rules() { return {}; }

}  // namespace tenon::onnx
