#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable linear_attention_rules() { return {}; }

}  // namespace tenon::onnx
