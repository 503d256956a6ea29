#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable attention_rules() { return {}; }

}  // namespace tenon::onnx
