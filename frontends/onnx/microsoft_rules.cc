#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable microsoft_rules() { return {}; }

}  // namespace tenon::onnx
