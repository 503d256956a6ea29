#include "frontends/onnx/rules.h"

namespace tenon::onnx {

RuleTable signal_rules() { return {}; }

}  // namespace tenon::onnx
