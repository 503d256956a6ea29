#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable microsoft_attention_rules() { return {}; }

}  // namespace tenon::onnx
